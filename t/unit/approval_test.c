#include "check.h"
#include "oauth/approval.h"

TEST(trust_goes_by_host_and_by_the_domain_of_a_document)
{
    const struct approval_rules rules = {
        .trusted_hosts = STR("hosted.example"),
        .editor_schemes = STR("zed"),
        .document_domains = STR("vendor.example other.example"),
    };
    static const struct {
        const char *client_id;
        const char *uri;
        bool is_free;
    } cases[] = {
        {"3f9a", "http://localhost/cb", true},
        {"3f9a", "ZED://done", true},
        {"3f9a", "unknown://done", false},
        {"3f9a", "https://Hosted.Example/cb", true},
        {"3f9a", "https://pages.hosted.example/cb", false},
        {"3f9a", "https://hosted.example.net/cb", false},
        {"3f9a", "https:/hosted.example/cb", false},
        {"3f9a", "https://vendor.example/cb", false},
        {"https://vendor.example/oauth/codex/1/client.json", "https://vendor.example/cb", true},
        {"https://id.vendor.example/client.json", "https://app.vendor.example/cb", true},
        {"https://vendor.example/client.json", "https://app.example/cb", false},
        {"https://vendor.example/client.json", "https://notvendor.example/cb", false},
        {"https://notvendor.example/client.json", "https://vendor.example/cb", false},
        {"https://other.example/client.json", "https://vendor.example/cb", false},
        {"https://app.example/client.json", "https://app.example/cb", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (approval_is_free(arena, &rules, str_from(cases[i].client_id), str_from(cases[i].uri)) !=
            cases[i].is_free) {
            fail_msg("wrong for %s at %s", cases[i].client_id, cases[i].uri);
        }
    }
}

RUN(CASE(trust_goes_by_host_and_by_the_domain_of_a_document))
