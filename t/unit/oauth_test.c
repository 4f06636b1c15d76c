#include "oauth/audience.h"
#include "oauth/pkce.h"
#include "oauth/redirect.h"

#include "base/crypto.h"
#include "check.h"

TEST(redirects_are_classified)
{
    static const struct {
        const char *uri;
        enum redirect_kind kind;
        const char *destination;
    } cases[] = {
        {"https://App.Example:443/cb?a=1", REDIRECT_WEB, "app.example"},
        {"https://localhost.example:8443", REDIRECT_WEB, "localhost.example:8443"},
        {"http://LOCALHOST:8787/cb", REDIRECT_LOOPBACK, "localhost:8787"},
        {"https://127.0.0.2/", REDIRECT_LOOPBACK, "127.0.0.2"},
        {"http://[::1]:9/cb", REDIRECT_LOOPBACK, "[::1]:9"},
        {"vscode://publisher.extension/cb", REDIRECT_EDITOR, "vscode://publisher.extension"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct url url;
        assert_int_equal(redirect_classify(arena, str_from(cases[i].uri), &url), cases[i].kind);
        assert_true(str_is(redirect_destination(cases[i].kind, &url), cases[i].destination));
    }
}

TEST(unsafe_redirects_are_refused)
{
    static const char *const uris[] = {
        "",
        "/cb",
        "//app.example/cb",
        "https:app.example",
        "https:///app.example",
        "https://",
        "https://app.example/#",
        "https://app.example:65536/",
        "https://app.example:0/",
        "https://good.example@app.example/",
        "https://@app.example/",
        "https://app.example\\@good.example/",
        "https://%61pp.example/",
        "https://2130706433/",
        "https://0x7f.1/",
        "https://127.0.0.1./",
        "https://äpp.example/",
        "https://[v1.app]/",
        "https://app.example/\n",
        "http://app.example/",
        "http://localhost.example/",
        "http://127.0.0.1.example/",
        "http://localhost:80@app.example/",
        "http://[::2]/",
        "ftp://localhost/",
        "file:///etc/passwd",
        "data:text/html,x",
        "javascript://localhost/%0aalert(1)",
    };
    for (size_t i = 0; i < COUNT_OF(uris); i++) {
        struct url url;
        if (redirect_classify(arena, str_from(uris[i]), &url) != REDIRECT_REFUSED) {
            fail_msg("accepted %s", uris[i]);
        }
    }
}

TEST(redirects_match_exactly_but_for_a_loopback_port)
{
    static const struct {
        const char *uri;
        bool matches;
    } cases[] = {
        {"https://app.example/cb", true},
        {"http://localhost:5000/cb", true},
        {"http://[::1]/cb?a=1", true},
        {"https://app.example:444/cb", false},
        {"https://app.example/cb/", false},
        {"https://app.example/c", false},
        {"https://app.example/CB", false},
        {"https://app.example/x/../cb", false},
        {"http://127.0.0.1:5000/cb", false},
        {"https://localhost/cb", false},
        {"http://localhost:5000/cb?a=1", false},
        {"http://[::1]:8/cb", false},
        {"https://app.example/cb http://localhost/cb", false},
    };
    struct str registered = STR("https://app.example/cb http://localhost/cb http://[::1]:8/cb?a=1");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (redirect_is_registered(arena, registered, str_from(cases[i].uri)) != cases[i].matches) {
            fail_msg("wrong for %s", cases[i].uri);
        }
    }
}

TEST(resources_are_those_of_the_issuer)
{
    static const char *const mounted[][2] = {
        {"https://id.example/oauth/", "https://id.example"},
        {"https://foreign.example/mcp", "https://foreign.example"},
        {"https://one.example/mcp", "https://id.example"},
        {"https://one.example/mcp", "https://id.example"},
        {"https://two.example/a", "https://id.example"},
        {"https://two.example/b", "https://id.example"},
        {"https://root.example/", "https://id.example"},
        {"https://root.example/mcp", "https://id.example"},
    };
    struct link_endpoint endpoints[COUNT_OF(mounted)];
    for (size_t i = 0; i < COUNT_OF(mounted); i++) {
        endpoints[i] = (struct link_endpoint){
            .settings = {.surface = i ? WIRE_SURFACE_MCP : WIRE_SURFACE_OAUTH,
                         .url = str_from(mounted[i][0]),
                         .issuer = str_from(mounted[i][1])},
            .first = endpoints,
            .next = i + 1 < COUNT_OF(mounted) ? &endpoints[i + 1] : NULL,
        };
    }
    static const char *const cases[][2] = {
        {NULL, "https://one.example/mcp"},
        {"HTTPS://Two.Example:443/b", "https://two.example/b"},
        {"https://one.example", "https://one.example/mcp"},
        {"https://one.example/", "https://one.example/mcp"},
        {"https://root.example", "https://root.example/"},
        {"https://two.example/", NULL},
        {"https://one.example/other", NULL},
        {"https://foreign.example/mcp", NULL},
        {"https://id.example/oauth/", NULL},
        {"mcp", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str resource = audience_resolve(arena, endpoints, str_from(cases[i][0]));
        if (!str_eq(resource, str_from(cases[i][1]))) {
            fail_msg("case %zu gave \"%.*s\"", i, STR_FMT(resource));
        }
    }
}

static bool verifies_itself(struct str verifier)
{
    struct digest digest = crypto_sha256(verifier);
    return pkce_verify(arena, verifier, base64url_encode(arena, digest_str(&digest)));
}

TEST(pkce_follows_rfc_7636)
{
    /* Its appendix B. */
    struct str verifier = STR("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
    struct str challenge = STR("E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    assert_true(pkce_is_challenge(challenge));
    assert_true(pkce_verify(arena, verifier, challenge));
    assert_false(pkce_verify(arena, challenge, challenge));
    assert_false(pkce_is_challenge(STR("E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw+cM")));

    assert_false(verifies_itself(STR_NONE));
    assert_false(verifies_itself(arena_printf(arena, "%042d", 0)));
    assert_true(verifies_itself(arena_printf(arena, "-._~%0124d", 0)));
    assert_false(verifies_itself(arena_printf(arena, "%0129d", 0)));
    assert_false(verifies_itself(arena_printf(arena, "%043d!", 0)));
}

RUN(CASE(redirects_are_classified), CASE(unsafe_redirects_are_refused),
    CASE(redirects_match_exactly_but_for_a_loopback_port), CASE(resources_are_those_of_the_issuer),
    CASE(pkce_follows_rfc_7636))
