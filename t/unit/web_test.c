#include "base/url.h"
#include "check.h"
#include "web/form.h"
#include "web/template.h"
#include "web/throttle.h"

static const char *text(struct str s)
{
    return s.ptr ? arena_copy(arena, s).ptr : "(absent)";
}

TEST(forms_are_decoded)
{
    struct form form;
    assert_null(form_parse(arena, STR("&b=x+y%2B%C3%a9&a=1=2&empty=&bare&&empty=set&"), &form));
    assert_int_equal(form.count, 3);
    assert_string_equal(text(form_get(&form, "a")), "1=2");
    assert_string_equal(text(form_get(&form, "b")), "x y+é");
    assert_string_equal(text(form_get(&form, "empty")), "set");
    assert_null(form_get(&form, "bare").ptr);
    assert_null(form_parse(arena, STR_NONE, &form));
    assert_null(form_get(&form, "a").ptr);
}

TEST(ambiguous_forms_are_refused)
{
    const struct str inputs[] = {
        STR("a=1&b=2&a=1"), STR("a=1&%61=2"), STR("a=%"),      STR("a=%4"),
        STR("a=%zz"),       STR("a=%00"),     STR("a%00b=1"),  STR("a=x\0y"),
        STR("a=%ff"),       STR("a=\xff"),    STR("a=%c0%af"), STR("a=%ed%a0%80"),
    };
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        struct form form;
        assert_non_null(form_parse(arena, inputs[i], &form));
        assert_int_equal(form.count, 0);
    }
}

TEST(what_is_added_to_a_url_parses_back)
{
    static const char *const pieces[] = {"a", " ", "+", "%",    "%41", "&",
                                         "=", "#", "?", "\r\n", "é"};
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 500; round++) {
        struct buf value = {.arena = arena};
        for (long count = 1 + nrand48(seed) % 20; count; count--) {
            buf_puts(&value, pieces[(size_t)nrand48(seed) % COUNT_OF(pieces)]);
        }
        struct buf url = {.arena = arena};
        buf_puts(&url, round % 2 ? "https://h/" : "https://h/?kept=1");
        form_add_to_url(&url, "none", STR_NONE);
        form_add_to_url(&url, "value", buf_str(&value));

        struct url parsed;
        struct form form;
        assert_true(url_parse(arena, buf_str(&url), &parsed));
        assert_null(form_parse(arena, str_skip(parsed.after_port, 2), &form));
        assert_int_equal(form.count, round % 2 ? 1 : 2);
        assert_true(str_eq(form_get(&form, "value"), buf_str(&value)));
    }
}

static bool equivalent(const char *left, const char *right)
{
    struct url a;
    struct url b;
    assert_true(url_parse(arena, str_from(left), &a));
    assert_true(url_parse(arena, str_from(right), &b));
    return url_equivalent(&a, &b);
}

TEST(urls_compare_as_rfc_3986_says)
{
    assert_true(equivalent("HTTPS://H.example:443/mcp", "https://h.example/mcp"));
    assert_true(equivalent("http://[::1]:80", "http://[::1]:/"));
    assert_false(equivalent("https://h.example/MCP", "https://h.example/mcp"));
    assert_false(equivalent("https://h.example/mcp/", "https://h.example/mcp"));
    assert_false(equivalent("https://h.example:80", "https://h.example"));
    assert_false(equivalent("https://h.example/?", "https://h.example/"));
}

static const char *rendered(const char *template)
{
    static const struct template_partial partials[] = {
        {"item", "<{{name}}>"}, {"loop", "{{>loop}}"}, {"box", "[{{.}}:{{$inside}}]"}, {0}};
    const char *error;
    struct json *data = json_parse(
        arena,
        STR("{\"name\": \"top\", \"html\": \"<a b='\\\"'>&{{name}}\", \"n\": 7, \"yes\": true, "
            "\"no\": false, \"nil\": null, \"blank\": \"\", \"none\": [], \"words\": [\"a\", "
            "\"b\"],"
            "\"items\": [{\"name\": \"x\"}, {}], \"one\": {\"name\": \"inner\"}}"),
        &error);
    struct buf out = {.arena = arena};
    return template_render(&out, template, data, partials) ? text(buf_str(&out)) : "(malformed)";
}

TEST(templates_render)
{
    static const char *const cases[][2] = {
        {"{{html}}", "&lt;a b=&#39;&quot;&#39;&gt;&amp;{{name}}"},
        {"{{ n }}|{{missing}}|{{one}}|{ }", "7|||{ }"},
        {"{{%html}}", "%3Ca%20b%3D%27%22%27%3E%26%7B%7Bname%7D%7D"},
        {"{{#name=top}}1{{/name=top}}{{#name=to}}2{{/name=to}}{{^nil=top}}3{{/nil=top}}", "13"},
        {"{{#words}}{{.}},{{/words}}", "a,b,"},
        {"{{#items}}{{>item}}{{/items}}", "<x><top>"},
        {"{{#words}}{{<box R & D}}{{.}}{{/box}}{{/words}}", "[R &amp; D:a][R &amp; D:b]"},
        {"{{#one}}{{name}}{{/one}} {{name}}", "inner top"},
        {"{{#yes}}1{{#yes}}2{{/yes}}{{^yes}}3{{/yes}}4{{/yes}}5", "1245"},
        {"{{#no}}1{{/no}}{{#nil}}2{{/nil}}{{#blank}}3{{/blank}}{{#none}}4{{/none}}", ""},
        {"{{^no}}1{{/no}}{{^nil}}2{{/nil}}{{^blank}}3{{/blank}}{{^none}}4{{/none}}", "1234"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(rendered(cases[i][0]), cases[i][1]);
    }
}

TEST(malformed_templates_fail)
{
    static const char *const templates[] = {
        "{{name",       "{{}}",      "{{#no}}",  "{{#yes}}{{/no}}",    "{{/yes}}",
        "{{>missing}}", "{{>loop}}", "{{<box}}", "{{<item}}{{/item}}",
    };
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        assert_string_equal(rendered(templates[i]), "(malformed)");
    }
}

TEST(a_caller_is_an_ipv4_address_or_an_ipv6_network)
{
    assert_string_equal(text(throttle_network(STR("abcd"))), "abcd");
    assert_string_equal(text(throttle_network(STR("\0\0\0\0\0\0\0\0\0\0\xff\xffwxyz"))), "wxyz");
    assert_string_equal(text(throttle_network(STR("network:hostpart"))), "network:");
    assert_int_equal(throttle_network(STR_NONE).len, 0);
}

RUN(CASE(forms_are_decoded), CASE(ambiguous_forms_are_refused),
    CASE(what_is_added_to_a_url_parses_back), CASE(urls_compare_as_rfc_3986_says),
    CASE(templates_render), CASE(malformed_templates_fail),
    CASE(a_caller_is_an_ipv4_address_or_an_ipv6_network))
