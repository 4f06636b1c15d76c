/*
 * What the ledger keeps of a call. The input is a line of prose, then JSON. In the JSON each null
 * becomes an object that holds a secret, and each $ an echo of a secret argument.
 */
#include "base/text.h"
#include "fuzz.h"
#include "ledger/cut.h"
#include "ledger/redact.h"

/* The input is refused if it has this character, so it cannot spell a secret of its own. */
#define MARK "\u2603"
#define PLANTED MARK "planted" MARK
#define LEAST_CUT 256
#define MOST_LAYERS 3

static struct str with_echoes(struct arena *arena, struct str text, struct str echo)
{
    struct buf out = {.arena = arena};
    for (size_t i = 0; i < text.len; i++) {
        buf_add(&out, text.ptr[i] == '$' ? echo : (struct str){text.ptr + i, 1});
    }
    return buf_str(&out);
}

static struct json *plant(struct arena *arena, const struct json *value, struct str echo)
{
    if (value->type == JSON_STRING) {
        return json_string(arena, with_echoes(arena, value->text, echo));
    }
    if (value->type == JSON_NUMBER) {
        return json_share(arena, value);
    }
    struct json *copy = json_new(arena, value->type == JSON_NULL ? JSON_OBJECT : value->type);
    if (value->type == JSON_NULL) {
        json_put_text(arena, copy, "Api-Key", STR(PLANTED));
    }
    JSON_EACH (child, value) {
        json_push(copy, plant(arena, child, echo))->key = with_echoes(arena, child->key, echo);
    }
    return copy;
}

static bool holds(const struct json *value, struct str text)
{
    JSON_EACH (child, value) {
        if (str_find(child->key, text) || holds(child, text)) {
            return true;
        }
    }
    return str_find(json_text(value), text) != NULL;
}

static size_t depth_of(const struct json *value)
{
    size_t deepest = 0;
    JSON_EACH (child, value) {
        size_t depth = 1 + depth_of(child);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static void check_cut(struct arena *arena, const struct json *value, size_t chars)
{
    struct buf out = {.arena = arena};
    cut_json(&out, value, chars);
    struct str kept = buf_str(&out);
    struct str whole = json_to_text(arena, value);
    assert(text_is_storable(kept) && text_length(kept) <= chars);
    assert(json_parse_stored(arena, kept));
    assert(text_length(whole) > chars || str_eq(kept, whole));
}

static void check_call(struct arena *arena, struct str pin, const struct json *value, size_t chars)
{
    struct json *arguments = json_new(arena, JSON_OBJECT);
    json_put(arguments, "sent", json_share(arena, value));
    json_put_text(arena, arguments, "pin", pin);
    struct str before = json_to_text(arena, arguments);
    struct redacted redacted = redact(arena, STR("pin"), arguments, value);
    assert(str_eq(json_to_text(arena, arguments), before));

    const struct json *sides[] = {redacted.arguments, redacted.result};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        assert(!holds(sides[i], STR(PLANTED)) && !holds(sides[i], pin));
        check_cut(arena, sides[i], chars);
    }
}

void fuzz(struct arena *arena, struct str input)
{
    size_t chars = LEAST_CUT + input.len % LEAST_CUT;
    struct str prose = str_cut(&input, '\n');
    const char *error;
    const struct json *parsed = json_parse(arena, input, &error);
    if (!parsed || !text_is_utf8(prose) || str_find(prose, STR(MARK)) || holds(parsed, STR(MARK)) ||
        depth_of(parsed) + 2 > JSON_MAX_DEPTH) {
        return;
    }
    struct str pin =
        arena_printf(arena, MARK "echoed%.*s" MARK, STR_FMT(text_head_bytes(prose, 16)));
    const struct json *value = plant(arena, parsed, pin);
    check_cut(arena, value, chars);
    check_call(arena, pin, value, chars);

    /* The same as text amid the prose, escaped once more each time. */
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        struct buf text = {.arena = arena};
        buf_add(&text, prose);
        json_write(&text, value);
        buf_add(&text, prose);
        value = json_string(arena, exact_copy(arena, buf_str(&text)));
        check_call(arena, pin, value, chars);
    }
}
