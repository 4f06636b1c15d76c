/* JSON, the JSON-RPC envelope and tools' arguments. The input is headers, then a body. */
#include "base/file.h"
#include "base/text.h"
#include "fuzz.h"
#include "gate/schema.h"
#include "mcp/message.h"
#include "mcp/uri.h"

#include <glob.h>

#define DECLARATION_MAX_BYTES ((size_t)16 << 10)

static struct json *parse(struct arena *arena, struct str text)
{
    const char *error = NULL;
    struct json *value = json_parse(arena, text, &error);
    assert(value || error);
    return value;
}

/* Each built-in tool's schema, under the tool's name. */
static const struct json *schemas(void)
{
    static struct arena *arena;
    static struct json *all;
    if (all) {
        return all;
    }
    arena = arena_new();
    all = json_new(arena, JSON_OBJECT);
    glob_t files;
    int error = glob("engine/tools/*/*.json", 0, NULL, &files);
    assert(!error);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct str text;
        error = file_read_small(arena, files.gl_pathv[i], DECLARATION_MAX_BYTES, &text);
        const struct json *tool = parse(arena, text);
        assert(!error && tool);
        json_push(all, json_share(arena, json_get(tool, "inputSchema")))->key =
            json_text(json_get(tool, "name"));
    }
    globfree(&files);
    return all;
}

static void check_spellings(struct arena *arena, const struct json *value)
{
    if (value->type == JSON_STRING || value->type == JSON_NUMBER) {
        assert(same_json(parse(arena, json_spelling(value)), value));
    }
    JSON_EACH (child, value) {
        assert(value->type == JSON_ARRAY || json_member(value, child->key) == child);
        check_spellings(arena, child);
    }
}

static void check_range(const struct json *schema, const char *least, const char *most,
                        int64_t amount)
{
    assert(amount >= json_int_or(json_get(schema, least), INT64_MIN));
    assert(amount <= json_int_or(json_get(schema, most), INT64_MAX));
}

/* What a tool's handler takes for granted. */
static void check_fit(const struct json *schema, const struct json *value)
{
    struct str type = json_text(json_get(schema, "type"));
    const struct json *choices = json_get(schema, "enum");
    int64_t number = 0;
    if (str_is(type, "string")) {
        assert(value->type == JSON_STRING && text_is_storable(value->text));
        assert(!choices || json_lists(choices, value->text));
        check_range(schema, "minLength", "maxLength", (int64_t)text_length(value->text));
    } else if (str_is(type, "integer")) {
        assert(json_to_int(value, &number));
        check_range(schema, "minimum", "maximum", number);
    } else if (str_is(type, "boolean")) {
        assert(value->type == JSON_TRUE || value->type == JSON_FALSE);
    } else if (str_is(type, "array")) {
        assert(value->type == JSON_ARRAY);
        check_range(schema, "minItems", "maxItems", value->count);
        JSON_EACH (item, value) {
            check_fit(json_get(schema, "items"), item);
        }
    } else if (str_is(type, "object")) {
        assert(value->type == JSON_OBJECT);
        JSON_EACH (name, json_get(schema, "required")) {
            assert(json_member(value, name->text));
        }
        JSON_EACH (member, value) {
            const struct json *property = json_member(json_get(schema, "properties"), member->key);
            assert(property || !json_get(schema, "properties"));
            check_fit(property, member);
        }
    }
}

static void check_arguments(struct arena *arena, const struct json *schema, const struct json *sent)
{
    const char *problem;
    const struct json *applied = schema_apply(arena, schema, sent, &problem);
    if (!applied) {
        assert(problem && *problem && text_is_storable(str_from(problem)));
        return;
    }
    check_fit(schema, applied);
    assert(same_json(schema_apply(arena, schema, applied, &problem), applied));
}

static void check_uri(struct arena *arena, struct str uri)
{
    struct page_address page;
    struct page_address again;
    if (uri_read(arena, uri, &page) && page.workspace.len < 64) {
        assert(uri_read(arena, uri_write(arena, page), &again));
        assert(str_eq(again.workspace, page.workspace) && str_eq(again.path, page.path));
    }
}

static void check_message(const struct link_request *request, const struct json *value)
{
    struct message message;
    struct rpc_error error = message_read(request, value, &message);
    /* The id goes into the answer as it is, even into an error. */
    assert(!message.id.ptr || same_json(parse(request->arena, message.id), json_get(value, "id")));
    if (error.http_status) {
        assert(error.text && text_is_utf8(error.requested_version));
        return;
    }
    assert(message.revision != MCP_UNSUPPORTED && (message.method.ptr || !message.id.ptr));
    struct str announced = request_header(request, "mcp-method", NULL);
    assert(!announced.ptr || !message.method.ptr || str_eq(announced, message.method));

    const struct json *schema = json_member(schemas(), json_text(json_get(message.params, "name")));
    const struct json *arguments = json_get(message.params, "arguments");
    if (schema && arguments) {
        check_arguments(request->arena, schema, arguments);
    }
    check_uri(request->arena, json_text(json_get(message.params, "uri")));
}

void fuzz(struct arena *arena, struct str input)
{
    const struct link_request *request = request_from(arena, input);
    const struct json *body = parse(arena, request->http.body);
    if (!body) {
        return;
    }
    struct str written = json_to_text(arena, body);
    assert(text_is_storable(written) && same_json(parse(arena, written), body));
    check_spellings(arena, body);
    check_message(request, body);
    JSON_EACH (message, body->type == JSON_ARRAY ? body : NULL) {
        check_message(request, message);
    }
    assert(str_eq(json_to_text(arena, body), written));
}
