/* What the unit tests share: cmocka, an arena for each test, and repeatable random values. */
#pragma once

#include "base/json.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static struct arena *arena;
static unsigned short random_state[3];

static inline int set_up(void **state)
{
    (void)state;
    const char *seed = getenv("SEED");
    random_state[0] = random_state[1] = 1;
    random_state[2] = seed ? (unsigned short)strtol(seed, NULL, 10) : 0;
    arena = arena_new();
    return 0;
}

static inline int tear_down(void **state)
{
    (void)state;
    arena_free(arena);
    return 0;
}

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define RUN(...)                                                                                   \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

#define assert_str(actual, expected) assert_string_equal(arena_copy(arena, actual).ptr, expected)

static inline size_t random_below(size_t limit)
{
    return (size_t)nrand48(random_state) % limit;
}

static inline struct str random_text(size_t pieces)
{
    static const char *const alphabet[] = {"a",  "b", " ", "\"", "\\", "\n", "\x01",      "é",
                                           "語", "😀", ":", "{",  "}",  "u",  "plain text"};
    struct buf text = {.arena = arena};
    while (pieces--) {
        buf_puts(&text, alphabet[random_below(COUNT_OF(alphabet))]);
    }
    return buf_str(&text);
}

/* Mostly small, with a long string or a wide container now and then. */
static inline struct json *random_json(int depth)
{
    enum json_type type = (enum json_type)random_below(depth ? JSON_OBJECT + 1 : JSON_ARRAY);
    if (type == JSON_NUMBER) {
        return json_int(arena, jrand48(random_state));
    }
    if (type == JSON_STRING) {
        return json_string(arena, random_text(random_below(random_below(10) ? 20 : 3000)));
    }
    struct json *value = json_new(arena, type);
    size_t children = type >= JSON_ARRAY ? random_below(random_below(10) ? 6 : 100) : 0;
    for (size_t i = 0; i < children; i++) {
        struct str key = random_text(random_below(random_below(30) ? 4 : 500));
        json_push(value, random_json(depth - 1))->key =
            arena_printf(arena, "%zu.%.*s", i, STR_FMT(key));
    }
    return value;
}

static inline struct json *parse(const char *text)
{
    const char *error;
    struct json *value = json_parse(arena, str_from(text), &error);
    if (!value) {
        fail_msg("%s: %s", error, text);
    }
    return value;
}
