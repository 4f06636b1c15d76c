#include "base/text.h"
#include "check.h"
#include "ledger/cut.h"
#include "ledger/redact.h"
#include "purge/traces.h"

static struct str arguments_of(const char *arguments)
{
    return json_to_text(arena,
                        redact(arena, STR("pin"), parse(arguments), parse("null")).arguments);
}

static struct str result_of(const char *arguments, const char *result)
{
    return json_to_text(arena, redact(arena, STR("pin"), parse(arguments), parse(result)).result);
}

static struct str text_of(const char *text)
{
    return redact(arena, STR_NONE, parse("{}"), json_string(arena, str_from(text))).result->text;
}

TEST(hides_secret_keys_in_any_spelling)
{
    static const char *const keys[] = {"apiKey",      "X-API_KEY", "Authorization", "credentials",
                                       "pass_word",   "PASSWD",    "aSecret",       "to-ken",
                                       "private-key", "sessionId", "Set-Cookie",    "pin"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *input = arena_printf(arena, "[{\"a\":{\"%s\":[1,{}]}}]", keys[i]).ptr;
        const char *hidden = arena_printf(arena, "[{\"a\":{\"%s\":\"[redacted]\"}}]", keys[i]).ptr;
        assert_str(arguments_of(input), hidden);
        assert_str(result_of("{}", input), hidden);
    }
    assert_str(arguments_of("{\"path\":\"token\",\"\":1,\"spin\":2}"),
               "{\"path\":\"token\",\"\":1,\"spin\":2}");
}

TEST(hides_members_of_json_in_text)
{
    assert_str(text_of("a 5\" disk {\"token\" : 12, \"n\": 1} end"),
               "a 5\" disk {\"token\" : \"[redacted]\", \"n\": 1} end");
    assert_str(text_of("{\"secret\":{\"a\":\"}\",\"b\":[1]},\"n\":1}"),
               "{\"secret\":\"[redacted]\",\"n\":1}");
    assert_str(text_of("{\"pass\\u0077ord\":\"a\\\"b\"}"), "{\"pass\\u0077ord\":\"[redacted]\"}");
    assert_str(text_of("{\"cookie\":\"cut sho"), "{\"cookie\":\"[redacted]\"");
    assert_str(text_of("\"{\\u0022token\\u0022:1}\""), "\"{\\\"token\\\":\\\"[redacted]\\\"}\"");
    assert_str(text_of("A \"token\" is a word.\\n"), "A \"token\" is a word.\\n");
}

TEST(hides_echoes_of_long_secrets_only)
{
    assert_str(result_of("{\"token\":\"12345678\",\"secret\":\"1234567\"}",
                         "{\"k 12345678\":[\"<12345678> 1234567\",12345678]}"),
               "{\"k [redacted]\":[\"<[redacted]> 1234567\",\"[redacted]\"]}");
    assert_str(result_of("{\"body\":\"{\\\"token\\\":\\\"abcd\\\\nefgh\\\"}\"}",
                         "[\"abcd\\nefgh\",\"abcd\\\\nefgh\"]"),
               "[\"[redacted]\",\"[redacted]\"]");
    assert_str(result_of("{\"token\":[\"abcdefgh\",\"efghijkl\"]}", "\"<abcdefghijkl>\""),
               "\"<[redacted]>\"");
    assert_str(arguments_of("{\"a\":\"abcdefgh\",\"token\":\"abcdefgh\"}"),
               "{\"a\":\"[redacted]\",\"token\":\"[redacted]\"}");
}

TEST(a_secret_in_a_text_cannot_hide_the_aim)
{
    assert_str(arguments_of("{\"body\":\"\\\"token\\\":[\\\"the/target\\\",\\\"workspace\\\"]\","
                            "\"path\":\"the/target\",\"workspace_id\":\"workspace\","
                            "\"summary\":\"the/target\"}"),
               "{\"body\":\"\\\"token\\\":\\\"[redacted]\\\"\",\"path\":\"the/target\","
               "\"workspace_id\":\"workspace\",\"summary\":\"[redacted]\"}");
    assert_str(arguments_of("{\"path\":\"abcdefgh\",\"token\":\"abcdefgh\"}"),
               "{\"path\":\"[redacted]\",\"token\":\"[redacted]\"}");
}

TEST(what_has_no_secret_is_not_copied)
{
    const struct json *value = parse("{\"a\":[1,\"b\",{\"c\":null}]}");
    assert_ptr_equal(redact(arena, STR_NONE, value, value).arguments, value);
    assert_ptr_equal(redact(arena, STR_NONE, parse("{\"token\":12345678}"), value).result, value);
}

TEST(a_purge_finds_a_call_whose_keys_were_hidden_alike)
{
    struct traces traces = {.hashes.arena = arena};
    traces_add_path(&traces, STR("notes"));
    traces_sort(&traces);
    struct str recorded = arguments_of(
        "{\"path\":\"notes\",\"token\":[\"abcdefgh\",\"12345678\"],\"abcdefgh\":1,\"12345678\":2}");
    assert_true(str_ends(recorded, "\"[redacted]\":1,\"[redacted]\":2}"));
    assert_true(traces_name_page(arena, &traces, recorded));
}

/* Wraps a secret member in random containers and layers of JSON text. */
static struct json *bury(const char *secret)
{
    struct json *value = json_new(arena, JSON_OBJECT);
    json_put_text(arena, value, "Api_Key", str_from(secret));
    for (size_t layers = random_below(12); layers > 0; layers--) {
        if (random_below(2)) {
            value = json_string(arena, json_to_text(arena, value));
        } else {
            struct json *parent = json_new(arena, random_below(2) ? JSON_ARRAY : JSON_OBJECT);
            json_put_text(arena, parent, "before", random_text(random_below(8)));
            json_put(parent, "inner", value);
            json_put_text(arena, parent, "after", random_text(random_below(8)));
            value = parent;
        }
    }
    return value;
}

TEST(no_buried_secret_survives)
{
    for (int i = 0; i < 500; i++) {
        struct redacted out = redact(arena, STR_NONE, bury("GOING-IN"), bury("COMING-OUT"));
        struct str arguments = json_to_text(arena, out.arguments);
        assert_null(str_find(arguments, STR("GOING-IN")));
        assert_true(text_is_storable(arguments));
        assert_null(str_find(json_to_text(arena, out.result), STR("COMING-OUT")));
    }
}

static struct json *cut(const struct json *value, size_t chars)
{
    struct buf out = {.arena = arena};
    cut_json(&out, value, chars);
    assert_in_range(text_length(buf_str(&out)), 1, chars);
    return parse(arena_copy(arena, buf_str(&out)).ptr);
}

TEST(cuts_the_longest_values_first_and_counts_the_rest)
{
    struct str padding = arena_printf(arena, "%*s", 50000, "");
    struct json *arguments = json_new(arena, JSON_OBJECT);
    json_put_text(arena, arguments, "body", padding);
    json_put_text(arena, arguments, "summary", str_head(padding, 1000));
    json_put_text(arena, arguments, "path", STR("the/target"));

    struct json *kept = cut(arguments, 8000);
    assert_str(json_text(json_get(kept, "path")), "the/target");
    assert_int_equal(json_text(json_get(kept, "summary")).len, 1000);
    struct str body = json_text(json_get(kept, "body"));
    size_t spaces = body.len - str_trim(body).len;
    assert_in_range(spaces, 6800, 7000);
    assert_str(str_trim(body),
               arena_printf(arena, "[truncated: %zu characters dropped]", 50000 - spaces).ptr);
}

TEST(counts_the_items_that_it_drops)
{
    struct json *array = json_new(arena, JSON_ARRAY);
    for (int i = 0; i < 10000; i++) {
        json_push(array, json_int(arena, i));
    }
    struct json *kept = cut(array, 8000);
    assert_str(kept->last->text,
               arena_printf(arena, "[truncated: %u items dropped]", 10001 - kept->count).ptr);
}

TEST(any_value_is_cut_to_valid_json_and_only_if_it_must_be)
{
    for (int i = 0; i < 1000; i++) {
        struct json *value = random_json(3);
        struct str whole = json_to_text(arena, value);
        size_t chars = 256 + random_below(8000);
        assert_int_equal(str_eq(json_to_text(arena, cut(value, chars)), whole),
                         text_length(whole) <= chars);
    }
}

RUN(CASE(hides_secret_keys_in_any_spelling), CASE(hides_members_of_json_in_text),
    CASE(hides_echoes_of_long_secrets_only), CASE(a_secret_in_a_text_cannot_hide_the_aim),
    CASE(what_has_no_secret_is_not_copied), CASE(a_purge_finds_a_call_whose_keys_were_hidden_alike),
    CASE(no_buried_secret_survives), CASE(cuts_the_longest_values_first_and_counts_the_rest),
    CASE(counts_the_items_that_it_drops),
    CASE(any_value_is_cut_to_valid_json_and_only_if_it_must_be))
