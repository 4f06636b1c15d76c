/* completion/complete for the URI template: the workspaces or paths that begin with the value. */
#include "base/text.h"
#include "gate/listing.h"
#include "mcp/relay.h"
#include "mcp/resources.h"
#include "mcp/tour.h"
#include "mcp/uri.h"
#include "pages/path.h"

#include <utf8proc.h>

#define MAX_VALUES 100
#define LAST_CHARACTER "\U0010FFFF"
#define FIRST_SURROGATE 0xd800

struct completion {
    struct str prefix;
    const char *list; /* where the tool's result has the values */
    const char *field;
};

static void respond(struct exchange *exchange, const struct json *values, bool has_more)
{
    struct buf *out = answer_begin(exchange);
    buf_puts(out, "\"completion\":{\"values\":");
    json_write(out, values);
    buf_printf(out, ",\"hasMore\":%s}", has_more ? "true" : "false");
    method_finish(exchange);
}

/* What the gate refuses has nothing to suggest. */
static void on_listed(struct invocation *invocation)
{
    struct exchange *exchange = exchange_of(invocation);
    const struct completion *completion = exchange->state;
    if ((invocation->verdict == GATE_ALLOWED || invocation->is_unavailable) &&
        method_failed(exchange)) {
        return;
    }
    struct json *values = json_new(invocation->arena, JSON_ARRAY);
    bool has_more = json_get(invocation->call.json, "cursor") != NULL;
    JSON_EACH (entry, json_get(invocation->call.json, completion->list)) {
        struct str value = json_text(json_get(entry, completion->field));
        if (str_eq(str_head(value, completion->prefix.len), completion->prefix)) {
            json_push(values, json_string(invocation->arena, value));
        } else {
            has_more = false;
        }
    }
    respond(exchange, values, has_more);
}

/* A list goes on after a position, so this is the one that sorts just ahead of the prefix. */
static struct str position_before(struct arena *arena, struct str prefix)
{
    if (prefix.len == 0) {
        return STR("");
    }
    struct str stem = text_head_bytes(prefix, prefix.len - 1);
    utf8proc_int32_t last;
    utf8proc_iterate((const uint8_t *)prefix.ptr + stem.len, (ssize_t)(prefix.len - stem.len),
                     &last);
    last = utf8proc_codepoint_valid(last - 1) ? last - 1 : FIRST_SURROGATE - 1;
    uint8_t earlier[4];
    int len = (int)utf8proc_encode_char(last, earlier);
    return arena_printf(arena, "%.*s%.*s" LAST_CHARACTER, STR_FMT(stem), len, (char *)earlier);
}

static struct str composed(struct arena *arena, struct str text)
{
    uint8_t *result = utf8proc_NFC((const uint8_t *)arena_copy(arena, text).ptr);
    arena_on_free(arena, free, result);
    return str_from((const char *)result);
}

void resources_complete(struct exchange *exchange)
{
    if (forward_completion(exchange)) {
        return;
    }
    struct arena *arena = exchange->request->arena;
    const struct json *params = exchange->message.params;
    struct str name = json_text(json_get(json_get(params, "argument"), "name"));
    struct str value = json_text(json_get(json_get(params, "argument"), "value"));
    const char *template = resources_template(&exchange->caller);
    const struct json *ref = json_get(params, "ref");
    bool is_prompt = str_is(json_text(json_get(ref, "type")), "ref/prompt") &&
                     skills_are_offered(&exchange->caller);
    if (!(is_prompt || str_is(json_text(json_get(ref, "uri")), template)) || !name.ptr ||
        !value.ptr) {
        method_fail(exchange, 200, RPC_INVALID_PARAMS,
                    "ref.uri must be a template from resources/templates/list, and argument "
                    "needs a name and a value.");
        return;
    }
    bool is_path = !is_prompt && str_is(name, "path");
    if (!resources_are_offered(&exchange->caller) ||
        !(is_path || str_is(name, is_prompt ? "workspace_id" : "workspace")) ||
        value.len > PATH_MAX_BYTES || !text_is_storable(value)) {
        respond(exchange, json_new(arena, JSON_ARRAY), false);
        return;
    }
    struct completion *completion = exchange->state = ARENA_NEW(arena, struct completion);
    *completion = (struct completion){composed(arena, str_skip(value, str_starts(value, "/"))),
                                      is_path ? "pages" : "workspaces", is_path ? "path" : "slug"};
    const struct json *chosen = json_get(json_get(params, "context"), "arguments");
    struct str workspace = is_path ? json_text(json_get(chosen, "workspace")) : STR_NONE;
    struct json *arguments = uri_arguments(arena, (struct page_address){workspace, STR_NONE});
    json_put_int(arena, arguments, "limit", MAX_VALUES);
    json_put_text(arena, arguments, "cursor",
                  listing_cursor(arena, position_before(arena, completion->prefix)));
    invoke(exchange_prepare(exchange, is_path ? LIST_TOOL : WORKSPACES_TOOL, arguments, on_listed));
}
