#include "gate/registry.h"

#include "base/log.h"
#include "db/batch.h"
#include "gate/schema.h"
#include "ledger/ledger.h"

#define CONFIRM_FIRST "This changes data: get the user's confirmation before you call it."

static const struct tool *first_tool;
static struct names built_in;
static struct added_tools added;
static uint64_t version;

static void add_workspace_argument(struct arena *arena, struct json *schema, bool is_optional)
{
    struct json *property = json_new(arena, JSON_OBJECT);
    json_put_text(arena, property, "type", STR("string"));
    json_put_text(arena, property, "description", STR("Slug or UUID, from list_workspaces."));
    json_put(json_get(schema, "properties"), "workspace_id", property);
    if (is_optional) {
        return;
    }
    struct json *required = json_get(schema, "required");
    required = required ? required : json_put(schema, "required", json_new(arena, JSON_ARRAY));
    json_push(required, json_string(arena, STR("workspace_id")));
}

static void collect_secret_fields(struct buf *names, const struct json *schema)
{
    JSON_EACH (child, schema) {
        if (json_is(json_get(child, "writeOnly"), JSON_TRUE)) {
            buf_printf(names, "%s%.*s", names->len ? " " : "", STR_FMT(child->key));
        }
        collect_secret_fields(names, child);
    }
}

struct str registry_secret_fields(struct arena *arena, const struct json *schema)
{
    struct buf names = {.arena = arena};
    collect_secret_fields(&names, schema);
    return buf_str(&names);
}

static struct json *annotations_of(struct arena *arena, const struct tool *tool,
                                   const struct json *declared)
{
    bool reads = tool->effect == EFFECT_READ;
    struct json *hints = json_new(arena, JSON_OBJECT);
    json_put_bool(arena, hints, "readOnlyHint", reads);
    json_put_bool(arena, hints, "destructiveHint", tool->effect == EFFECT_DESTRUCTIVE);
    json_put_bool(arena, hints, "idempotentHint",
                  reads || json_is(json_get(declared, "idempotent"), JSON_TRUE));
    json_put_bool(arena, hints, "openWorldHint",
                  json_is(json_get(declared, "openWorld"), JSON_TRUE));
    return hints;
}

static struct tool_form form_of(struct arena *arena, const struct tool *tool,
                                const struct json *declared)
{
    const struct json *schema = json_get(declared, "inputSchema");
    struct json *entry = json_new(arena, JSON_OBJECT);
    json_put_text(arena, entry, "name", tool->name);
    json_put_text(arena, entry, "title", tool->title);
    json_put_text(arena, entry, "description", tool->description);
    json_put(entry, "inputSchema", json_share(arena, schema));
    json_put(entry, "annotations", annotations_of(arena, tool, declared));
    return (struct tool_form){schema, json_to_text(arena, entry)};
}

/* Whatever is not declared a read is taken to change things. */
static enum effect effect_named(struct str name)
{
    return str_is(name, "read")    ? EFFECT_READ
           : str_is(name, "write") ? EFFECT_WRITE
                                   : EFFECT_DESTRUCTIVE;
}

static enum role role_needed(const struct tool *tool)
{
    return tool->scope == SCOPE_ADMIN    ? ROLE_OWNER
           : tool->effect == EFFECT_READ ? ROLE_VIEWER
                                         : ROLE_EDITOR;
}

static const char *read_declaration(struct arena *arena, struct tool *tool)
{
    const char *error;
    struct json *declared = json_parse(arena, str_from(tool->handler->declaration), &error);
    struct json *schema = json_get(declared, "inputSchema");
    tool->name = json_text(json_get(declared, "name"));
    tool->scope = scopes_parse(json_text(json_get(declared, "scope")), NULL);
    tool->effect = effect_named(json_text(json_get(declared, "effect")));
    tool->title = json_text(json_get(declared, "title"));
    tool->description = json_text(json_get(declared, "description"));
    tool->billing_class = json_text(json_get(declared, "billing"));
    tool->is_anonymous = json_is(json_get(declared, "anonymous"), JSON_TRUE);
    if (!declared) {
        return error;
    }
    if (!tool->name.ptr || !tool->scope || !json_is(json_get(schema, "properties"), JSON_OBJECT)) {
        return "it needs a name, a scope, and an inputSchema with properties";
    }
    if (schema_unknown_keyword(schema).ptr) {
        return "its schema has a keyword that the gate does not enforce";
    }
    if ((tool->handler->lookup || tool->is_anonymous) && tool->effect != EFFECT_READ) {
        return "only a read can be a look-up, or anonymous";
    }
    if (tool->effect != EFFECT_READ) {
        tool->description = arena_printf(arena, "%.*s " CONFIRM_FIRST, STR_FMT(tool->description));
    }
    /* From a tree of its own, which does not gain workspace_id. */
    tool->pinned =
        form_of(arena, tool, json_parse(arena, str_from(tool->handler->declaration), &error));
    tool->may_omit_workspace = json_is(json_get(declared, "optionalWorkspace"), JSON_TRUE);
    if (tool->may_omit_workspace || !json_is(json_get(declared, "workspace"), JSON_FALSE)) {
        tool->role = role_needed(tool);
        add_workspace_argument(arena, schema, tool->may_omit_workspace);
    }
    struct str secret_results = json_text(json_get(declared, "secretResults"));
    tool->secret_fields =
        str_trim(arena_printf(arena, "%.*s %.*s", STR_FMT(registry_secret_fields(arena, schema)),
                              STR_FMT(secret_results)));
    tool->usual = form_of(arena, tool, declared);
    return NULL;
}

struct tool *registry_read(struct arena *arena, const struct toolset *toolset,
                           const struct tool_handler *handler)
{
    struct tool *tool = ARENA_NEW(arena, struct tool);
    *tool = (struct tool){
        .toolset = toolset, .handler = handler, .tally = ARENA_NEW(arena, struct tally)};
    const char *problem = read_declaration(arena, tool);
    if (problem) {
        log_error("the tool \"%.*s\" of the toolset %s is declared wrongly: %s",
                  STR_FMT(tool->name), toolset->name, problem);
    }
    return problem ? NULL : tool;
}

bool registry_load(struct arena *arena, const struct toolset *const *catalogue,
                   struct db_pipeline *reads)
{
    const struct tool **end = &first_tool;
    built_in.arena = arena;
    for (; *catalogue; catalogue++) {
        for (const struct tool_handler *const *handler = (*catalogue)->tools; *handler; handler++) {
            struct tool *tool = registry_read(arena, *catalogue, *handler);
            if (!tool) {
                return false;
            }
            if ((*handler)->lookup) {
                tool->lookups = db_batch_new(reads, (*handler)->lookup, 1);
                tool->confirmations = ledger_condition((*handler)->lookup);
            }
            names_add(&built_in, tool->name, tool);
            *end = tool;
            end = &tool->next;
        }
    }
    return true;
}

const struct tool *registry_first(void)
{
    return first_tool;
}

const struct tool *registry_find(struct str name)
{
    const struct tool *tool = names_get(&built_in, name);
    return tool ? tool : names_get(&added.by_name, name);
}

bool registry_has_toolset_at(const struct wire_endpoint *endpoint, const struct toolset *toolset)
{
    return endpoint->toolsets.len ? str_has_word(endpoint->toolsets, str_from(toolset->name))
                                  : toolset->is_default;
}

bool registry_has_tool_at(const struct wire_endpoint *endpoint, const struct tool *tool)
{
    for (struct str rest = tool->rivals; rest.len;) {
        if (str_has_word(endpoint->toolsets, str_cut(&rest, ' '))) {
            return false;
        }
    }
    return registry_has_toolset_at(endpoint, tool->toolset) &&
           !(tool->namesake && registry_has_toolset_at(endpoint, tool->namesake->toolset));
}

const struct tool *registry_find_at(const struct wire_endpoint *endpoint, struct str name)
{
    const struct tool *tool = registry_find(name);
    if (!tool || registry_has_tool_at(endpoint, tool)) {
        return tool;
    }
    const struct tool *other = names_get(&added.by_name, name);
    while (other && !registry_has_tool_at(endpoint, other)) {
        other = other->twin;
    }
    return other ? other : tool;
}

const struct added_tools *registry_added(void)
{
    return &added;
}

void registry_replace_added(const struct added_tools *tools)
{
    struct keep *old = added.keep;
    added = *tools;
    version++;
    keep_release(old);
}

uint64_t registry_version(void)
{
    return version;
}

static bool has_toolset(struct str name)
{
    for (size_t i = 0; i < added.list_count; i++) {
        if (str_is(name, added.lists[i].toolset->name)) {
            return true;
        }
    }
    const struct tool *tool = first_tool;
    while (tool && !str_is(name, tool->toolset->name)) {
        tool = tool->next;
    }
    return tool != NULL;
}

struct str registry_unknown_name(struct str names)
{
    while (names.len) {
        struct str name = str_cut(&names, ' ');
        if (!registry_find(name) && !(added.list_count && added.may_have(name))) {
            return name;
        }
    }
    return STR_NONE;
}

void registry_check_endpoint(const struct wire_endpoint *endpoint)
{
    for (struct str rest = endpoint->toolsets; rest.len;) {
        struct str name = str_cut(&rest, ' ');
        if (!has_toolset(name)) {
            log_warn("mcp_toolsets of %.*s names \"%.*s\", which is no toolset",
                     STR_FMT(endpoint->url), STR_FMT(name));
        }
    }
    struct str unknown = registry_unknown_name(endpoint->deny_tools);
    if (unknown.len) {
        log_error("%.*s is closed: its mcp_deny_tools names \"%.*s\", which is no tool",
                  STR_FMT(endpoint->url), STR_FMT(unknown));
    }
}
