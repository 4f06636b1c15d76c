/* The tools, as read from their declarations when the engine starts. */
#pragma once

#include "gate/tally.h"
#include "gate/tool.h"

enum effect {
    EFFECT_READ,
    EFFECT_WRITE,
    EFFECT_DESTRUCTIVE,
};

/* A tool as one kind of endpoint shows it. */
struct tool_form {
    const struct json *schema;
    struct str listing; /* its entry in tools/list */
};

struct tool {
    const struct tool *next; /* in listing order */
    const struct toolset *toolset;
    const struct tool_handler *handler;
    struct str name;
    struct str title;
    struct str description;
    bool is_anonymous; /* a public workspace serves it without a token */
    uint32_t scope;
    enum effect effect;
    enum role role; /* ROLE_NONE if it takes no workspace */
    struct tool_form usual;
    struct tool_form pinned;  /* without workspace_id */
    struct str secret_fields; /* space-separated */
    struct db_batch *lookups;
    struct tally *tally;
};

static inline const struct tool_form *tool_form_at(const struct tool *tool,
                                                   const struct wire_endpoint *endpoint)
{
    return endpoint->is_pinned ? &tool->pinned : &tool->usual;
}

struct db_pipeline;

/* Logs what is wrong with a declaration. */
bool registry_load(struct arena *arena, const struct toolset *const *catalogue,
                   struct db_pipeline *reads);
const struct tool *registry_first(void);
const struct tool *registry_find(struct str name);
/* The first name in mcp_deny_tools that is no tool. Absent if there is none. */
struct str registry_unknown_denial(const struct wire_endpoint *endpoint);
/* A misspelt name in nginx.conf would otherwise pass unseen. */
void registry_check_endpoint(const struct wire_endpoint *endpoint);
