#include "sqltools/catalog.h"

#include "base/log.h"

EMBED(sqltools_types_json, "engine/sqltools/types.json");

struct catalog {
    struct arena *arena;
    const struct json *types; /* by oid */
    const struct json *plain; /* schemas, by the type's name */
};

static const struct json *type_of(const struct catalog *catalog, const struct json *oid)
{
    return json_member(catalog->types, json_text(oid));
}

static bool is_kind(const struct json *type, const char *kind)
{
    return str_is(json_text(json_get(type, "kind")), kind);
}

static struct json *schema_typed(struct arena *arena, const char *type)
{
    struct json *schema = json_new(arena, JSON_OBJECT);
    json_put_text(arena, schema, "type", str_from(type));
    return schema;
}

static struct json *schema_of(const struct catalog *catalog, const struct json *oid)
{
    struct arena *arena = catalog->arena;
    const struct json *type = type_of(catalog, oid);
    struct str name = json_text(json_get(type, "name"));
    struct json *schema;
    if (is_kind(type, "domain")) {
        schema = schema_of(catalog, json_get(type, "inner"));
    } else if (is_kind(type, "array")) {
        schema = schema_typed(arena, "array");
        json_put(schema, "items", schema_of(catalog, json_get(type, "inner")));
    } else if (is_kind(type, "enum") && json_first(json_get(type, "labels"))) {
        schema = schema_typed(arena, "string");
        json_put(schema, "enum", json_share(arena, json_get(type, "labels")));
    } else if (is_kind(type, "composite")) {
        schema = schema_typed(arena, "object");
        struct json *properties = json_put(schema, "properties", json_new(arena, JSON_OBJECT));
        JSON_EACH (field, json_get(type, "fields")) {
            json_push(properties, schema_of(catalog, field))->key = field->key;
        }
        json_put_bool(arena, schema, "additionalProperties", false);
    } else if (json_member(catalog->plain, name)) {
        schema = json_share(arena, json_member(catalog->plain, name));
    } else {
        schema = schema_typed(arena, "string");
        json_put_text(arena, schema, "description",
                      arena_printf(arena, "A Postgres %.*s, as text.", STR_FMT(name)));
    }
    return schema;
}

/* NULL if two arguments would have one name, or a type is not fixed. */
static struct json *input_schema(const struct catalog *catalog, const struct json *function)
{
    struct arena *arena = catalog->arena;
    struct json *schema = schema_typed(arena, "object");
    struct json *properties = json_put(schema, "properties", json_new(arena, JSON_OBJECT));
    struct json *required = json_new(arena, JSON_ARRAY);
    JSON_EACH (input, json_get(function, "inputs")) {
        struct str name = json_text(json_get(input, "name"));
        if (json_member(properties, name) ||
            is_kind(type_of(catalog, json_get(input, "type")), "pseudo")) {
            return NULL;
        }
        json_push(properties, schema_of(catalog, json_get(input, "type")))->key = name;
        if (!json_is(json_get(input, "has_default"), JSON_TRUE)) {
            json_push(required, json_string(arena, name));
        }
    }
    if (required->count) {
        json_put(schema, "required", required);
    }
    json_put_bool(arena, schema, "additionalProperties", false);
    return schema;
}

/* Overloads are told apart by their types, so a further one renames none of them. */
static struct str tool_name(const struct catalog *catalog, const struct json *function)
{
    struct buf name = {.arena = catalog->arena};
    buf_add(&name, json_text(json_get(function, "name")));
    bool is_overloaded = json_is(json_get(function, "is_overloaded"), JSON_TRUE);
    const char *separator = "__";
    JSON_EACH (input, is_overloaded ? json_get(function, "inputs") : NULL) {
        const struct json *type = type_of(catalog, json_get(input, "type"));
        bool is_array = is_kind(type, "array");
        type = is_array ? type_of(catalog, json_get(type, "inner")) : type;
        buf_printf(&name, "%s%.*s%s", separator, STR_FMT(json_text(json_get(type, "name"))),
                   is_array ? "_array" : "");
        separator = "_";
    }
    return buf_str(&name);
}

static struct json *tool_of(const struct catalog *catalog, const struct json *function)
{
    struct arena *arena = catalog->arena;
    struct json *schema = input_schema(catalog, function);
    if (!schema || !json_is(json_get(function, "has_result_type"), JSON_TRUE)) {
        return NULL;
    }
    struct json *tool = json_new(arena, JSON_OBJECT);
    json_put_text(arena, tool, "name", tool_name(catalog, function));
    json_put_text(arena, tool, "description", json_text(json_get(function, "comment")));
    json_put(tool, "inputSchema", schema);
    struct json *hints = json_put(tool, "annotations", json_new(arena, JSON_OBJECT));
    json_put(hints, "readOnlyHint", json_share(arena, json_get(function, "reads")));
    json_put_bool(arena, hints, "openWorldHint", false);
    json_put(tool, ADDED_PRIVATE, json_share(arena, function));
    return tool;
}

struct json *catalog_tools(struct arena *arena, const struct added_toolset *toolset,
                           struct str text)
{
    const char *name = toolset->toolset.name;
    const char *error;
    const struct json *found = json_parse(arena, text, &error);
    if (!found) {
        log_error("toolset %s: cannot read its functions: %s", name, error);
    }
    struct str table = json_text(json_get(found, "unguarded_table"));
    if (table.ptr) {
        log_error("toolset %s offers no tools: its role bypasses the row-level security of %.*s. "
                  "Use a role that is no superuser, lacks BYPASSRLS and does not own the table, "
                  "or for an owner add FORCE ROW LEVEL SECURITY",
                  name, STR_FMT(table));
        return json_new(arena, JSON_ARRAY);
    }
    struct catalog catalog = {arena, json_get(found, "types"),
                              json_parse(arena, EMBEDDED(sqltools_types_json), &error)};
    struct json *tools = json_new(arena, JSON_ARRAY);
    JSON_EACH (function, json_get(found, "functions")) {
        struct json *tool = tool_of(&catalog, function);
        if (tool) {
            json_push(tools, tool);
        } else {
            log_warn("toolset %s: the function %.*s is set aside: it needs fixed types, and a "
                     "different name for each argument",
                     name, STR_FMT(json_text(json_get(function, "name"))));
        }
    }
    return tools;
}
