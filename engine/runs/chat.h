/* The [chat] section, and one streamed completion from its OpenAI-compatible API. */
#pragma once

#include "models/provider.h"
#include "net/sse.h"
#include "net/transfer.h"

/* For an estimate, where the provider counts nothing. */
#define CHAT_BYTES_PER_TOKEN 4

struct chat_section {
    struct model_provider provider;
    int64_t timeout;
    int64_t max_output_tokens;
    int64_t max_steps;
    int64_t max_tokens;
    int64_t daily_tokens;
    int64_t daily_tokens_per_person; /* 0 for the same */
};

extern const struct section_kind chat_section;
/* NULL without a provider. */
const struct chat_section *chat_settings(void);
bool chat_is_offered(void);

/* What a person may spend in a workspace. */
struct chat_allowance {
    struct str key;
    int64_t tokens;
    const char *when_spent; /* the message for the limit that is nearer */
    struct uuid person;     /* nil if the workspace pays with its own key */
    const char *error;      /* with `message`, why it may spend nothing */
    const char *message;
};

/* `settings` may be NULL. */
struct chat_allowance chat_allowance_of(struct db *db, const struct chat_section *settings,
                                        struct uuid workspace, struct uuid person);
/* $1 the workspace, $2 the tokens that it has used, $3 the allowance's person. */
extern const char chat_spend_sql[];

struct chat_call {
    int64_t index;
    struct str id;
    struct buf name;
    struct buf arguments;
};

struct chat {
    struct arena *arena;
    const struct chat_section *settings;
    struct str key;
    struct json *messages;
    struct json *tools;                 /* may be NULL */
    void (*on_text)(struct chat *chat); /* `text` has grown; may be NULL */
    void (*done)(struct chat *chat);

    struct buf text;
    struct buf calls; /* of struct chat_call */
    bool is_cut_off;
    const char *problem; /* in our own words */
    bool may_retry;
    int64_t retry_after_s;

    struct str finish_reason;
    int64_t counted_tokens;
    struct buf whole; /* an answer that is no stream */
    bool is_stream;
    struct transfer transfer;
    struct sse sse;
};

struct json *chat_message(struct arena *arena, const char *role, struct str content);
/* A message that gives the model what others wrote, after a line of our own. */
struct json *chat_untrusted_message(struct arena *arena, const char *preface, struct str content);

/* On any thread. False if the prompt alone would use up so many tokens. */
bool chat_prepare(struct chat *chat, int64_t tokens);
/* These two are for the loop. No callback follows the second. */
void chat_send(struct chat *chat);
void chat_cancel(struct chat *chat);
/* What it has used, whether or not it came to an end. */
int64_t chat_tokens(const struct chat *chat);
