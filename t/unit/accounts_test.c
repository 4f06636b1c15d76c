#include "accounts/email.h"
#include "accounts/password.h"
#include "accounts/resource.h"
#include "accounts/scope.h"
#include "check.h"

TEST(every_set_of_scopes_survives_its_text)
{
    for (uint32_t scopes = 0; scopes <= SCOPES_ALL; scopes++) {
        struct str unknown;
        assert_int_equal(scopes_parse(scopes_text(arena, scopes), &unknown), scopes);
        assert_null(unknown.ptr);
    }
}

TEST(an_unknown_scope_grants_nothing)
{
    struct str unknown;
    assert_int_equal(scopes_parse(STR(" mcp:read  MCP:WRITE mcp:admin2 files.move "), &unknown),
                     SCOPE_READ | SCOPE_FILES_MOVE);
    assert_str(unknown, "MCP:WRITE");
    assert_int_equal(scopes_parse(STR_NONE, NULL), 0);
}

TEST(only_the_mcp_scopes_imply_others)
{
    uint32_t chain = SCOPE_USE | SCOPE_READ | SCOPE_WRITE | SCOPE_ADMIN;
    assert_int_equal(scopes_implied(SCOPE_ADMIN), chain);
    assert_int_equal(scopes_implied(SCOPE_READ), SCOPE_READ | SCOPE_USE);
    assert_int_equal(scopes_implied(SCOPES_ALL & ~chain), SCOPES_ALL & ~chain);
}

TEST(roles_survive_their_names)
{
    for (enum role role = ROLE_NONE; role <= ROLE_OWNER; role++) {
        assert_int_equal(role_parse(str_from(role_name(role))), role);
    }
    assert_int_equal(role_parse(STR("admin")), ROLE_NONE);
}

TEST(spellings_of_an_address_become_one)
{
    static const char *const cases[][2] = {
        {" Owner+MCP@Example.COM\r\n", "owner+mcp@example.com"},
        {"CAFE\u0301@example.com", "caf\u00e9@example.com"},
        {"\u0394\u03a3@example.com", "\u03b4\u03c3@example.com"},
        {"\u03b4\u03c2@example.com", "\u03b4\u03c3@example.com"},
        {"root@localhost", "root@localhost"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct str email = email_normalise(arena, str_from(cases[i][0]));
        assert_str(email, cases[i][1]);
        assert_true(str_eq(email_normalise(arena, email), email));
    }
}

TEST(what_is_no_address_is_absent)
{
    static const char *const cases[] = {
        NULL,
        "",
        "a",
        "@example.com",
        "a@",
        "a@b@example.com",
        "a b@example.com",
        "<a@example.com>",
        "a@example..com",
        "a@example.com.",
        "a\u200b@example.com",
        "a\u00a0b@example.com",
        "a\x1b@example.com",
        "\xff@example.com",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(email_normalise(arena, str_from(cases[i])).ptr);
    }
    assert_null(email_normalise(arena, STR("a@example.com\0x")).ptr);
    assert_null(email_normalise(arena, arena_printf(arena, "%0250d@example.com", 0)).ptr);
}

TEST(a_password_matches_in_any_unicode_form_and_nothing_else_does)
{
    struct str hash = password_hash(arena, STR("caf\u00e9 au lait"));
    assert_true(password_verify(arena, hash, STR("cafe\u0301 au \uff4cait")));
    assert_false(password_verify(arena, hash, STR("Caf\u00e9 au lait")));
    assert_false(password_verify(arena, hash, STR("caf\u00e9 au lait\0")));
    assert_false(password_verify(arena, hash, STR_NONE));
    assert_false(password_verify(arena, STR_NONE, STR("")));
    assert_false(password_verify(arena, STR("not a hash"), STR("not a hash")));
}

TEST(a_password_is_measured_in_characters)
{
    assert_null(password_problem(STR("12345678")));
    assert_non_null(password_problem(STR("123456e\u0301")));
    assert_non_null(password_problem(STR("12345678\xff")));
    assert_non_null(password_problem(STR_NONE));
}

TEST(a_resource_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"HTTPS://MCP.Example.com:443/Team/mcp", "https://mcp.example.com/Team/mcp"},
        {"http://localhost:80/mcp/", "http://localhost/mcp/"},
        {"http://localhost:443/mcp", "http://localhost:443/mcp"},
        {"http://[::1]:08080/mcp", "http://[::1]:8080/mcp"},
        {"https://example.com", "https://example.com"},
        {"https://example.com/", "https://example.com"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_str(resource_canonical(arena, str_from(cases[i][0])), cases[i][1]);
    }
}

TEST(what_can_be_no_endpoint_is_absent)
{
    static const char *const cases[] = {
        "",
        "/mcp",
        "example.com/mcp",
        "ftp://example.com/",
        "https:///mcp",
        "https:example.com",
        "https://a@example.com/",
        "https://example.com/?",
        "https://example.com/#",
        "https://example.com:0/",
        "https://example.com:65536/",
        "https://example.com/a b",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(resource_canonical(arena, str_from(cases[i])).ptr);
    }
}

RUN(CASE(every_set_of_scopes_survives_its_text), CASE(an_unknown_scope_grants_nothing),
    CASE(only_the_mcp_scopes_imply_others), CASE(roles_survive_their_names),
    CASE(spellings_of_an_address_become_one), CASE(what_is_no_address_is_absent),
    CASE(a_password_matches_in_any_unicode_form_and_nothing_else_does),
    CASE(a_password_is_measured_in_characters), CASE(a_resource_has_one_spelling),
    CASE(what_can_be_no_endpoint_is_absent))
