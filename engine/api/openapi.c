#include "api/openapi.h"

#include "api/status.h"
#include "base/config.h"
#include "gate/gate.h"

EMBED(openapi_json, "engine/api/openapi.json");

static struct json *put_object(struct arena *arena, struct json *parent, const char *key)
{
    return json_put(parent, key, json_new(arena, JSON_OBJECT));
}

static struct json *push_object(struct arena *arena, struct json *parent)
{
    return json_push(parent, json_new(arena, JSON_OBJECT));
}

static struct json *put_json_content(struct arena *arena, struct json *parent)
{
    return put_object(arena, put_object(arena, parent, "content"), "application/json");
}

static void add_refusal_response(struct arena *arena, struct json *responses)
{
    struct buf text = {.arena = arena};
    buf_puts(&text, "A refusal. Its status follows from `error`:\n");
    const struct refusal_status *entry = refusal_statuses;
    for (; entry->errors; entry++) {
        buf_printf(&text, "\n- %u: %s", entry->status, entry->errors);
    }
    buf_printf(&text, "\n- %u: any other", entry->status);
    struct json *response = put_object(arena, responses, "Refusal");
    json_put_text(arena, response, "description", buf_str(&text));
    json_put_text(arena, put_object(arena, put_json_content(arena, response), "schema"), "$ref",
                  STR("#/components/schemas/Refusal"));
}

static void add_security(struct arena *arena, struct json *operation, const struct tool *tool,
                         const struct wire_endpoint *endpoint)
{
    struct json *choices = json_put(operation, "security", json_new(arena, JSON_ARRAY));
    struct json *scopes =
        json_put(push_object(arena, choices), "token", json_new(arena, JSON_ARRAY));
    json_push(scopes, json_string(arena, scopes_text(arena, tool->scope)));
    if (endpoint->is_anonymous && tool->is_anonymous) {
        push_object(arena, choices);
    }
}

static void add_tool(struct arena *arena, struct json *paths, const struct tool *tool,
                     const struct wire_endpoint *endpoint)
{
    const struct tool_form *form = tool_form_at(tool, endpoint);
    const char *path = arena_printf(arena, "/tools/%.*s", STR_FMT(tool->name)).ptr;
    struct json *operation = put_object(arena, put_object(arena, paths, path), "post");
    json_put_text(arena, operation, "operationId", tool->name);
    json_put_text(arena, operation, "summary", tool->title);
    json_put_text(arena, operation, "description", tool->description);
    json_push(json_put(operation, "tags", json_new(arena, JSON_ARRAY)),
              json_string(arena, str_from(tool->toolset->name)));
    add_security(arena, operation, tool, endpoint);

    struct json *body = put_object(arena, operation, "requestBody");
    json_put_bool(arena, body, "required", json_first(json_get(form->schema, "required")));
    json_put(put_json_content(arena, body), "schema", json_share(arena, form->schema));

    struct json *responses = put_object(arena, operation, "responses");
    json_put_text(arena, put_object(arena, responses, "200"), "$ref",
                  STR("#/components/responses/Result"));
    json_put_text(arena, put_object(arena, responses, "default"), "$ref",
                  STR("#/components/responses/Refusal"));
}

struct str openapi_document(struct arena *arena, const struct wire_endpoint *endpoint)
{
    const char *error;
    struct json *document = json_parse(arena, str_from(openapi_json), &error);
    json_put_text(arena, json_get(document, "info"), "version", STR(NGX_MCP_VERSION));
    add_refusal_response(arena, json_get(json_get(document, "components"), "responses"));
    struct json *servers = json_put(document, "servers", json_new(arena, JSON_ARRAY));
    json_put_text(arena, push_object(arena, servers), "url", endpoint->url);
    struct json *paths = put_object(arena, document, "paths");
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        if (gate_offers(endpoint, tool)) {
            add_tool(arena, paths, tool, endpoint);
        }
    }
    return json_to_text(arena, document);
}
