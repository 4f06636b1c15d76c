#include "check.h"

static const char *error_of(struct str text)
{
    const char *error;
    return json_parse(arena, text, &error) ? NULL : error;
}

TEST(refuses_what_is_not_strict_json)
{
    static const char *const inputs[] = {"",
                                         " ",
                                         "{",
                                         "{} \"abc",
                                         "{} {}",
                                         "1 2",
                                         "1x",
                                         "-",
                                         "{}\f",
                                         "[\v]",
                                         "/**/{}",
                                         "[1,]",
                                         "{'a':1}",
                                         "01",
                                         "NaN",
                                         "\"a\nb\"",
                                         "\"\\x41\"",
                                         "\xef\xbb\xbf{}",
                                         "\"\xc0\xaf\"",
                                         "\"\xed\xa0\x80\"",
                                         "\"\xf4\x90\x80\x80\"",
                                         "\"\xff\"",
                                         "\"\xe2\x82\"",
                                         "\"\\ud800\"",
                                         "\"\\udc00\"",
                                         "\"\\uD800\\u0041\"",
                                         "\"\\udbff\\udbff\"",
                                         "{\"\\ud800\":1}",
                                         "{\"a\":1,\"a\":1}",
                                         "[{\"a\":1,\"\\u0061\":2}]",
                                         "{\"\":1,\"\":2}",
                                         "tru",
                                         "\"abc"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (!error_of(str_from(inputs[i]))) {
            fail_msg("accepted %s", inputs[i]);
        }
    }
}

TEST(accepts_every_kind_of_root)
{
    static const char *const inputs[] = {"8",  "-1.5e3", "true", "null", "\"\\\\ud800\"",
                                         "[]", "{}"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_str(json_to_text(arena, parse(inputs[i])), inputs[i]);
        assert_str(json_to_text(arena, parse(arena_printf(arena, " %s\r\n", inputs[i]).ptr)),
                   inputs[i]);
    }
    assert_str(parse("\"\\ud83d\\ude00\"")->text, "😀");
}

TEST(keeps_nuls_in_keys_and_values)
{
    struct json *object = parse("{\"a\\u0000z\":\"x\\u0000y\",\"a\":2}");
    assert_int_equal(json_int_or(json_get(object, "a"), 0), 2);
    assert_true(str_eq(object->first->text, STR("x\0y")));
}

TEST(finds_a_duplicate_among_many_keys)
{
    struct buf text = {.arena = arena};
    buf_puts(&text, "{");
    for (int i = 0; i < 5000; i++) {
        buf_printf(&text, "\"k%d\":0,", i);
    }
    assert_null(error_of(arena_printf(arena, "%s\"new\":0}", text.ptr)));
    assert_non_null(strstr(error_of(arena_printf(arena, "%s\"k77\":0}", text.ptr)), "twice"));
}

static struct str nested(size_t depth)
{
    char *text = arena_alloc(arena, 2 * depth);
    memset(text, '[', depth);
    memset(text + depth, ']', depth);
    return (struct str){text, 2 * depth};
}

TEST(names_the_depth_limit)
{
    assert_null(error_of(nested(64)));
    assert_non_null(strstr(error_of(nested(65)), "64"));
    assert_non_null(strstr(error_of(nested(400000)), "64"));
}

TEST(keeps_spellings)
{
    struct json *object = parse("{\"k\\\"\":[\"x\"], \"a\" : \"\\u0041\\\"\\/\",\"b\":1.0E+2}");
    assert_str(json_spelling(json_get(object, "a")), "\"\\u0041\\\"\\/\"");
    assert_str(json_spelling(json_get(object, "b")), "1.0E+2");
}

TEST(reads_whole_numbers_only)
{
    assert_true(json_int_or(parse("-9223372036854775808"), 0) == INT64_MIN);
    assert_int_equal(json_int_or(parse("8.0"), -1), 8);
    assert_int_equal(json_int_or(parse("1e3"), -1), 1000);
    assert_int_equal(json_int_or(parse("9223372036854775808"), -1), -1);
    assert_int_equal(json_int_or(parse("8.5"), -1), -1);
    assert_int_equal(json_int_or(parse("1e999"), -1), -1);
}

TEST(what_is_written_reads_back)
{
    for (int i = 0; i < 300; i++) {
        struct str text = random_text(random_below(700));
        struct str written = arena_copy(arena, json_to_text(arena, json_string(arena, text)));
        assert_true(str_eq(parse(written.ptr)->text, text));

        written = arena_copy(arena, json_to_text(arena, random_json(3)));
        assert_str(json_to_text(arena, parse(written.ptr)), written.ptr);
    }
}

RUN(CASE(refuses_what_is_not_strict_json), CASE(accepts_every_kind_of_root),
    CASE(keeps_nuls_in_keys_and_values), CASE(finds_a_duplicate_among_many_keys),
    CASE(names_the_depth_limit), CASE(keeps_spellings), CASE(reads_whole_numbers_only),
    CASE(what_is_written_reads_back))
