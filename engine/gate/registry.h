/*
 * The tools: the built-in ones, as read from their declarations when the engine starts, and those
 * of added toolsets, which change while it runs. For the loop.
 */
#pragma once

#include "gate/keep.h"
#include "gate/names.h"
#include "gate/tally.h"
#include "gate/tool.h"

#define TOOL_BILLING_CLASSES "read write search fetch model"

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
    bool may_omit_workspace;
    struct tool_form usual;
    struct tool_form pinned;  /* without workspace_id */
    struct str secret_fields; /* space-separated */
    struct str billing_class; /* absent for that of its effect */
    struct db_batch *lookups;
    struct db_batch *confirmations;
    struct tally *tally;

    /* Only of an added toolset's tool. */
    struct str own_name;           /* as its provider knows it, without the prefix */
    const struct json *definition; /* as published; NULL if it is unlisted */
    uint64_t fingerprint;          /* of its listing */
    const struct tool *namesake;   /* built in: it has the name wherever its toolset is offered */
    struct str rivals;             /* the added toolsets of which the same holds, space-separated */
    const struct tool *twin;       /* the next added tool of this name */
    bool is_held;                  /* until an administrator accepts its definition */
};

struct tool_list {
    const struct toolset *toolset;
    const struct tool *first;
};

/* The added toolsets at one time. It never changes, and calls under way keep it. */
struct added_tools {
    struct keep *keep;
    const struct tool_list *lists; /* in the file's order */
    size_t list_count;
    struct names by_name;
    /* Whether a toolset may have a tool of this name, though it is not on offer now. */
    bool (*may_have)(struct str name);
};

static inline bool tool_is_added(const struct tool *tool)
{
    return tool && tool->toolset->workspace.ptr;
}

static inline bool tool_is_unlisted(const struct tool *tool)
{
    return tool_is_added(tool) && !tool->definition;
}

static inline const struct tool_form *tool_form_at(const struct tool *tool,
                                                   const struct wire_endpoint *endpoint)
{
    return endpoint->is_pinned ? &tool->pinned : &tool->usual;
}

struct db_pipeline;

/* Logs what is wrong with a declaration. */
bool registry_load(struct arena *arena, const struct toolset *const *catalogue,
                   struct db_pipeline *reads);
/* A tool that is in no list, for the engine's own calls. NULL if it is declared wrongly. */
struct tool *registry_read(struct arena *arena, const struct toolset *toolset,
                           const struct tool_handler *handler);
/* The built-in tools. They never change, so any thread may read them. */
const struct tool *registry_first(void);
/* Built-in or added. An added one lasts only until the loop's next callback. */
const struct tool *registry_find(struct str name);
/* The same, but of several tools with one name it gives the one that the endpoint means. */
const struct tool *registry_find_at(const struct wire_endpoint *endpoint, struct str name);
bool registry_has_toolset_at(const struct wire_endpoint *endpoint, const struct toolset *toolset);
/* Whether the endpoint has its toolset, and none with a better right to its name. */
bool registry_has_tool_at(const struct wire_endpoint *endpoint, const struct tool *tool);
/* The names of the arguments that a schema marks writeOnly, space-separated. */
struct str registry_secret_fields(struct arena *arena, const struct json *schema);

const struct added_tools *registry_added(void);
/* Takes over the caller's hold on their keep. */
void registry_replace_added(const struct added_tools *tools);
/* Rises whenever the added toolsets or their tools change. */
uint64_t registry_version(void);

/* The first of these space-separated names that is no tool. Absent if there is none. */
struct str registry_unknown_name(struct str names);
/* A misspelt name in nginx.conf would otherwise pass unseen. */
void registry_check_endpoint(const struct wire_endpoint *endpoint);
