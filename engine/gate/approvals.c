#include "gate/approvals.h"

#include "accounts/vault.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/url.h"

#include <stdlib.h>
#include <uv.h>

#define DEFAULT_LIFE_S 900
#define MAX_PENDING 20
#define MAX_ARGUMENT_BYTES ((size_t)1 << 20)
/* Clients give up on a request after a minute. */
#define MAX_WAIT_MS 50000
#define POLL_MS 500

EMBED(approvals_ask_sql, "engine/gate/approvals_ask.sql");

static const struct section_key keys[] = {
    SECTION_KEY(struct approvals_section, tools, SECTION_WORDS),
    SECTION_KEY(struct approvals_section, owner_tools, SECTION_WORDS),
    SECTION_KEY(struct approvals_section, expires, SECTION_SECONDS),
    {0},
};

const struct section_kind approvals_section = {
    .name = "approvals", .size = sizeof(struct approvals_section), .keys = keys};

static struct db_pool *pool;
static uv_timer_t timer;
static TAILQ_HEAD(, approval_query) waiting = TAILQ_HEAD_INITIALIZER(waiting);

static const struct approvals_section *settings(void)
{
    return config_section(config_now(), &approvals_section, STR_NONE);
}

struct str approvals_unknown_name(const struct config *config)
{
    const struct approvals_section *marked = config_section(config, &approvals_section, STR_NONE);
    if (!marked) {
        return STR_NONE;
    }
    struct str unknown = registry_unknown_name(marked->tools);
    return unknown.len ? unknown : registry_unknown_name(marked->owner_tools);
}

enum approver approvals_needed(const struct tool *tool)
{
    const struct approvals_section *marked = settings();
    if (marked && str_has_word(marked->owner_tools, tool->name)) {
        return APPROVER_OWNER;
    }
    return marked && str_has_word(marked->tools, tool->name) ? APPROVER_PERSON : APPROVER_NONE;
}

static int compare_keys(const void *a, const void *b)
{
    return str_compare((*(struct json *const *)a)->key, (*(struct json *const *)b)->key);
}

/* Whoever approves a secret URL must still see where it leads. */
static struct str masked(struct arena *arena, struct str secret)
{
    struct url url;
    bool is_url = url_parse(arena, str_trim(secret), &url) && str_starts(url.scheme, "http");
    return arena_printf(arena, "%s%s[a secret, not shown]", is_url ? url.origin.ptr : "",
                        is_url ? "/" : "");
}

/* A copy with its members in one order, since an agent may repeat a call in another. */
static struct json *normalised(struct arena *arena, const struct json *value, struct str hidden)
{
    struct json *copy = json_share(arena, value);
    if (value->key.len && str_has_word(hidden, value->key)) {
        *copy = *json_string(arena, masked(arena, json_text(value)));
        copy->key = value->key;
    } else if (json_first(value)) {
        struct buf children = {.arena = arena};
        JSON_EACH (child, value) {
            BUF_PUSH(&children, normalised(arena, child, hidden));
        }
        struct json **items = BUF_ITEMS(&children, struct json *);
        if (value->type == JSON_OBJECT) {
            qsort(items, value->count, sizeof(struct json *), compare_keys);
        }
        *copy = (struct json){.type = value->type, .key = value->key};
        for (size_t i = 0; i < value->count; i++) {
            json_push(copy, items[i]);
        }
    }
    return copy;
}

static struct digest digest_of(const struct approval_query *query)
{
    const struct call *call = query->call;
    struct json *arguments = json_new(call->arena, JSON_OBJECT);
    JSON_EACH (member, call->arguments) {
        /* The workspace has two spellings. */
        if (!str_is(member->key, "workspace_id") || tool_is_added(call->tool)) {
            json_push(arguments, json_share(call->arena, member));
        }
    }
    struct buf text = {.arena = call->arena};
    BUF_PUSH(&text, call->workspace.id);
    json_write_string(&text, str_from(call->tool->toolset->name));
    json_write_string(&text, call->tool->name);
    json_write(&text, normalised(call->arena, arguments, STR_NONE));
    json_write(&text, json_string(call->arena, query->round));
    return vault_digest("approval", buf_str(&text));
}

static void refuse_as_pending(struct approval_query *query, struct db_rows row)
{
    struct call *call = query->call;
    struct str url =
        arena_printf(call->arena, "%.*s" APPROVAL_PATH "?id=%s", STR_FMT(db_get_text(row, 0, 3)),
                     uuid_to_text(call->arena, query->id).ptr);
    struct json *refusal = call_refuse(
        call, APPROVAL_REQUIRED,
        "Nothing was done: %s must approve this call first. Give the user this link: %s . Once "
        "they say that it is approved, repeat the call with exactly the same arguments.",
        db_get_bool(row, 0, 4) ? "an owner of the workspace" : "the user", url.ptr);
    json_put_text(call->arena, refusal, "url", url);
    json_put_text(call->arena, refusal, "expires_at", db_get_time(call->arena, row, 0, 2));
}

static void read_answer(struct approval_query *query, struct db_rows row)
{
    struct str answer = db_get_text(row, 0, 1);
    query->id = db_get_uuid(row, 0, 0);
    query->has_yes = str_is(answer, "approved");
    query->is_pending = str_is(answer, "pending");
    if (query->is_pending) {
        refuse_as_pending(query, row);
    } else if (str_is(answer, "denied")) {
        call_refuse(query->call, "forbidden",
                    "A person said no to this call. Do not repeat it: ask the user what to do.");
    } else if (str_is(answer, "full")) {
        call_refuse(query->call, "conflict",
                    "%d calls of this connection already wait for approval. Ask the user to "
                    "decide them in the console.",
                    MAX_PENDING);
    } else if (!query->has_yes) {
        call_refuse(query->call, "forbidden",
                    "This call needs a person's approval, and this server has no console to give "
                    "it in. Tell the user.");
    }
}

static void ask(struct approval_query *query, struct db *db)
{
    struct call *call = query->call;
    struct str shown = json_to_text(
        call->arena, normalised(call->arena, call->arguments, call->tool->secret_fields));
    if (shown.len > MAX_ARGUMENT_BYTES) {
        call_refuse(call, "invalid_arguments",
                    "A person must read and approve this call, so its arguments may take 1 MiB at "
                    "most. Make it in smaller parts.");
        return;
    }
    struct digest digest = digest_of(query);
    const struct approvals_section *marked = settings();
    read_answer(query,
                db_query(db, approvals_ask_sql, db_uuid(call->authority->grant),
                         db_uuid(call->workspace.id), db_bool(query->approver == APPROVER_OWNER),
                         db_text(call->tool->name), db_bytes(digest_str(&digest)),
                         db_bytes(vault_seal(call->arena, STR(APPROVAL_SEAL_CONTEXT), shown)),
                         db_int(marked && marked->expires ? marked->expires : DEFAULT_LIFE_S),
                         db_int(MAX_PENDING)));
}

static void run(struct db_job *job, struct db *db)
{
    struct approval_query *query = CONTAINER_OF(job, struct approval_query, job);
    if (query->has_yes) {
        struct digest digest = digest_of(query);
        db_query(db, "UPDATE approvals SET state = 'approved', digest = $2 WHERE id = $1",
                 db_uuid(query->id), db_bytes(digest_str(&digest)));
    } else if (!query->is_pending ||
               !db_query(db,
                         "SELECT FROM approvals WHERE id = $1 AND state = 'pending' "
                         "AND expires_at > now()",
                         db_uuid(query->id))
                    .count) {
        ask(query, db);
    }
    query->failure = db->failure;
    if (db->failure) {
        log_error("asking for an approval failed: %s", db->message);
    }
}

static void poll_all(uv_timer_t *handle);

static void after_run(struct db_job *job)
{
    struct approval_query *query = CONTAINER_OF(job, struct approval_query, job);
    if (query->failure || !query->is_pending || !query->waits ||
        clock_monotonic_ms() - query->began_ms > MAX_WAIT_MS) {
        query->done(query);
        return;
    }
    TAILQ_INSERT_TAIL(&waiting, query, waiting);
    if (!uv_is_active((uv_handle_t *)&timer)) {
        uv_timer_start(&timer, poll_all, POLL_MS, 0);
    }
}

static void submit(struct approval_query *query)
{
    query->job = (struct db_job){
        .arena = query->call->arena, .run = run, .done = after_run, .trace = query->call->trace};
    if (!db_pool_submit(pool, &query->job)) {
        query->failure = DB_UNAVAILABLE;
        query->done(query);
    }
}

static void poll_all(uv_timer_t *handle)
{
    (void)handle;
    for (struct approval_query *query; (query = TAILQ_FIRST(&waiting));) {
        TAILQ_REMOVE(&waiting, query, waiting);
        if (*query->call->cancelled) {
            query->done(query);
        } else {
            submit(query);
        }
    }
}

void approvals_ask(struct approval_query *query)
{
    query->began_ms = clock_monotonic_ms();
    if (uuid_is_nil(query->call->authority->grant)) {
        call_refuse(query->call, "forbidden",
                    "This call needs a person's approval, so it needs a token. Ask the user to "
                    "sign in.");
        query->done(query);
    } else {
        submit(query);
    }
}

void approvals_keep_for(struct approval_query *query, struct str round)
{
    query->round = round;
    submit(query);
}

void approvals_start(struct uv_loop_s *loop, struct db_pool *writes)
{
    pool = writes;
    uv_timer_init(loop, &timer);
}

void approvals_stop(void)
{
    uv_close((uv_handle_t *)&timer, NULL);
}
