/*
 * Other MCP servers as added toolsets. Whatever an upstream's era, a call ends as it would in
 * 2026-07-28: with a result, an error, or a request for input and a state to come back with.
 * For the loop.
 */
#pragma once

#include "added/added.h"
#include "upstream/channel.h"

#define META_PREFIX "io.modelcontextprotocol/"

struct upstream_options {
    struct added_options added;
    struct channel_options channel;
    bool stateless; /* grants may share its session or its child */
    int64_t input_timeout;
};

extern const struct section_kind upstream_section;
extern const struct added_provider upstream_provider;
/* NULL, or why an upstream of the file cannot work with its number of processes. */
const char *upstreams_check_processes(struct arena *arena, const struct config *config);

enum offer {
    OFFERS_TOOLS = 1,
    OFFERS_RESOURCES = 2,
    OFFERS_SUBSCRIPTIONS = 4,
    OFFERS_PROMPTS = 8,
    OFFERS_COMPLETIONS = 16,
    OFFERS_LOGGING = 32,
};

struct upstream;

/* NULL for any other kind of toolset. */
struct upstream *upstream_of(const struct toolset *toolset);
/* Everything, until it has been reached. */
unsigned upstream_offers(const struct upstream *upstream);
bool upstream_is_down(const struct upstream *upstream);
/* Whether its own lists have a URI of this scheme, or a prompt of this name. */
bool upstream_claims_uri(const struct upstream *upstream, struct str uri);
bool upstream_claims_prompt(const struct upstream *upstream, struct str name);
/* The longest start that the URI shares with one in its lists, and one more if it is that one. */
size_t upstream_likeness(const struct upstream *upstream, struct str uri);

/* The context of an invocation: the MCP client for which an upstream is called. */
struct upstream_client {
    bool is_legacy;
    const struct json *capabilities;
    const struct json *input_responses; /* a legacy client's may be {"error": ...} */
    const struct json *request_state;
    struct str log_level; /* absent for no messages */
    bool wants_progress;
    /* The params are the callee's to change. Progress has no token. */
    void (*on_notification)(struct upstream_client *client, struct arena *arena, struct str method,
                            struct json *params);
    /* Whether the request's header mirrors this argument, which may be NULL. */
    bool (*header_agrees)(struct upstream_client *client, const char *name,
                          const struct json *argument);

    /* One of the two is the answer, if `recorded` is still the call's JSON when it is done. */
    const struct json *result;
    const struct json *error;
    const struct json *recorded;
    int64_t input_timeout_ms;
    size_t question_bytes;
    struct str parked; /* for upstream_abandon() */
};

bool result_needs_input(const struct json *result);
/* The client will not come back with the input that it was asked for. */
void upstream_abandon(const struct upstream_client *client, struct uuid grant);

/* From 0 for debug; -1 if it is no level. */
int log_level_rank(struct str level);
/* Whether a client that asked for `level`, which may be absent, gets this log message. */
bool log_level_admits(struct str level, const struct json *params);
