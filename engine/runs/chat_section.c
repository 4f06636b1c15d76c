#include "runs/chat.h"

#include "base/embed.h"

#define MAX_TIMEOUT_S 3600

EMBED(chat_spend_sql, "engine/runs/chat_spend.sql");
EMBED(chat_spent_sql, "engine/runs/chat_spent.sql");

static const char *check(struct arena *arena, struct section *section)
{
    return ((const struct chat_section *)section)->timeout > MAX_TIMEOUT_S
               ? "timeout is 1h at most"
               : model_provider_check(arena, section);
}

static const struct section_key keys[] = {
    MODEL_PROVIDER_KEYS,
    SECTION_KEY(struct chat_section, timeout, SECTION_SECONDS, .fallback = "3m"),
    SECTION_KEY(struct chat_section, max_output_tokens, SECTION_COUNT, .fallback = "8000"),
    SECTION_KEY(struct chat_section, max_steps, SECTION_COUNT, .fallback = "50"),
    SECTION_KEY(struct chat_section, max_tokens, SECTION_COUNT, .fallback = "1000000"),
    SECTION_KEY(struct chat_section, daily_tokens, SECTION_COUNT, .fallback = "5000000"),
    SECTION_KEY(struct chat_section, daily_tokens_per_person, SECTION_COUNT),
    {0},
};

const struct section_kind chat_section = {
    .name = "chat", .size = sizeof(struct chat_section), .keys = keys, .check = check};

const struct chat_section *chat_settings(void)
{
    return config_section(config_now(), &chat_section, STR_NONE);
}

bool chat_is_offered(void)
{
    return chat_settings() != NULL;
}

struct chat_allowance chat_allowance_of(struct db *db, const struct chat_section *settings,
                                        struct uuid workspace, struct uuid person)
{
    if (!settings) {
        return (struct chat_allowance){.error = "model_unavailable",
                                       .message = "This server has no model."};
    }
    struct db_rows spent = db_query(db, chat_spent_sql, db_uuid(workspace), db_uuid(person),
                                    db_text(settings->provider.origin));
    struct chat_allowance allowance = {.key = model_key(db, &settings->provider, workspace),
                                       .tokens = settings->daily_tokens - db_get_int(spent, 0, 0),
                                       .when_spent =
                                           "The workspace has used up its tokens for today (UTC).",
                                       .person = db_get_bool(spent, 0, 2) ? UUID_NIL : person};
    /* Anyone can make more workspaces. */
    int64_t most = settings->daily_tokens_per_person;
    int64_t own_tokens = (most ? most : settings->daily_tokens) - db_get_int(spent, 0, 1);
    if (!uuid_is_nil(allowance.person) && own_tokens < allowance.tokens) {
        allowance.tokens = own_tokens;
        allowance.when_spent =
            "The user has used up their tokens for today (UTC), counting all workspaces.";
    }
    if (!allowance.key.ptr) {
        allowance.error = "model_unavailable";
        allowance.message = "The workspace has no key for the model. An owner can add one on the "
                            "console's Models page.";
    } else if (allowance.tokens <= 0) {
        allowance.error = "spend_limit";
        allowance.message = allowance.when_spent;
    }
    return allowance;
}
