#include "runs/question.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "db/pool.h"
#include "link/server.h"
#include "pages/arguments.h"
#include "runs/answer.h"
#include "runs/chat.h"
#include "runs/hooks.h"
#include "semantic/hybrid.h"

#include <sys/queue.h>
#include <uv.h>

#define MAX_OPEN 256
#define MAX_OPEN_IN_A_WORKSPACE 16
#define THREADS 2
#define TICK_MS 100
/* How long a stopping engine waits for the model. */
#define STOPPING_TICKS 20
#define MAX_RETRIES 2
#define MAX_RETRY_DELAY_S 5
#define ANSWER_BYTES 16000
#define CONTEXT_BYTES 16000
#define REASON_BYTES 1024

struct ask {
    struct call *call;
    struct str id; /* the same in each of its POSTs */
    struct subtree under;
    const struct chat_section *settings;
    struct chat_allowance allowance;
    struct hooks hooks;
    bool has_lost_guard; /* a pre-hook that has stopped, and must not fail open */
    struct str context;
    struct meaning meaning;
    struct search_results found;

    struct db_job job;
    enum db_failure failure;
    struct chat chat;
    bool is_chatting;
    bool has_reply;
    int retries;
    int64_t retry_at_ms;

    struct transfer post; /* one at a time, so the hooks hear of things in order */
    bool is_posting;
    size_t streamed;
    int64_t sequence;
    LIST_ENTRY(ask) siblings;
};

static LIST_HEAD(, ask) asks;
static struct db_pool *pool;
static struct db_pipeline *writing;
static uv_timer_t timer;
static int ticks_since_stop;

static void end(struct ask *ask)
{
    LIST_REMOVE(ask, siblings);
    if (LIST_EMPTY(&asks)) {
        uv_timer_stop(&timer);
    }
    call_done(ask->call);
}

static void refuse(struct ask *ask, const char *error, const char *message)
{
    call_refuse(ask->call, error, "%s", message);
    end(ask);
}

static void visit_postgres(struct ask *ask, void (*run)(struct db_job *, struct db *),
                           void (*done)(struct db_job *))
{
    ask->job = (struct db_job){
        .arena = ask->call->arena, .run = run, .done = done, .trace = ask->call->trace};
    if (!db_pool_submit(pool, &ask->job)) {
        ask->failure = DB_UNAVAILABLE;
        done(&ask->job);
    }
}

static bool came_back(struct ask *ask)
{
    if (ask->failure) {
        refuse(ask, "unavailable", "The database was busy or down. Try again.");
        return false;
    }
    return true;
}

static void post(struct ask *ask, enum hook hook, struct json *body,
                 void (*done)(struct transfer *, const char *))
{
    struct call *call = ask->call;
    json_put_text(call->arena, body, "ask_id", ask->id);
    json_put_text(call->arena, body, "workspace", call->workspace.slug);
    json_put_text(call->arena, body, "workspace_id", uuid_to_text(call->arena, call->workspace.id));
    json_put_text(call->arena, body, "user_id", uuid_to_text(call->arena, call->authority->user));
    if (hook != HOOK_STREAMING) {
        json_put_text(call->arena, body, "question", call_text(call, "question"));
    }
    ask->post = (struct transfer){.arena = call->arena, .done = done};
    hook_prepare(&ask->post, &ask->hooks, hook, body);
    ask->is_posting = true;
    transfer_start(&ask->post);
}

static bool was_taken(struct ask *ask, const char *problem)
{
    ask->is_posting = false;
    if (problem) {
        log_warn("a chat hook of %.*s failed: %s", STR_FMT(ask->call->workspace.slug), problem);
    }
    return !problem && ask->post.response.status / 100 == 2;
}

static void on_post_hook(struct transfer *transfer, const char *problem)
{
    struct ask *ask = CONTAINER_OF(transfer, struct ask, post);
    was_taken(ask, problem);
    end(ask);
}

static void answer(struct ask *ask, struct str text)
{
    struct call *call = ask->call;
    struct arena *arena = call->arena;
    struct json *result = call_return_untrusted_json(call);
    json_put_text(arena, result, "answer", text_truncate(arena, text, ANSWER_BYTES));
    json_put(result, "citations", answer_citations(arena, text, ask->found));
    json_put_text(arena, result, "mode", ask->meaning.vector ? STR("hybrid") : STR("fulltext"));
    json_put_bool(arena, result, "truncated", ask->chat.is_cut_off || text.len > ANSWER_BYTES);
    if (ask->found.is_query_cut) {
        json_put_text(arena, result, "query_cut", STR(SEARCH_QUERY_CUT));
    }
    if (!ask->hooks.urls[HOOK_POST].len) {
        end(ask);
        return;
    }
    struct json *body = json_new(arena, JSON_OBJECT);
    JSON_EACH (member, result) {
        json_push(body, json_share(arena, member));
    }
    post(ask, HOOK_POST, body, on_post_hook);
}

static void on_streamed(struct transfer *transfer, const char *problem);

/* What comes while a piece is on its way goes into the next. */
static void stream_or_answer(struct ask *ask)
{
    struct arena *arena = ask->call->arena;
    struct str news = str_skip(buf_str(&ask->chat.text), ask->streamed);
    if (ask->is_posting) {
        return;
    }
    if (news.len && ask->hooks.urls[HOOK_STREAMING].len) {
        struct json *body = json_new(arena, JSON_OBJECT);
        json_put_int(arena, body, "sequence", ask->sequence++);
        json_put_text(arena, body, "delta", news);
        ask->streamed += news.len;
        post(ask, HOOK_STREAMING, body, on_streamed);
    } else if (ask->has_reply) {
        answer(ask, buf_str(&ask->chat.text));
    }
}

static void on_streamed(struct transfer *transfer, const char *problem)
{
    struct ask *ask = CONTAINER_OF(transfer, struct ask, post);
    if (!was_taken(ask, problem)) {
        ask->hooks.urls[HOOK_STREAMING] = STR_NONE;
    }
    stream_or_answer(ask);
}

static void on_text(struct chat *chat)
{
    stream_or_answer(CONTAINER_OF(chat, struct ask, chat));
}

static void pay(struct ask *ask)
{
    const struct db_value values[] = {db_uuid(ask->call->workspace.id),
                                      db_int(chat_tokens(&ask->chat)),
                                      db_uuid(ask->allowance.person)};
    db_pipeline_send(writing, chat_spend_sql, values, COUNT_OF(values), NULL, NULL);
    ask->is_chatting = false;
}

static void break_off(struct ask *ask, const char *error, const char *message)
{
    if (ask->is_chatting) {
        chat_cancel(&ask->chat);
        pay(ask);
    }
    if (ask->is_posting) {
        transfer_cancel(&ask->post);
    }
    refuse(ask, error, message);
}

static void on_reply(struct chat *chat)
{
    struct ask *ask = CONTAINER_OF(chat, struct ask, chat);
    pay(ask);
    if (!chat->problem) {
        ask->has_reply = true;
        stream_or_answer(ask);
    } else if (chat->may_retry && !ask->streamed && ask->retries++ < MAX_RETRIES &&
               chat->retry_after_s <= MAX_RETRY_DELAY_S) {
        ask->retry_at_ms =
            clock_monotonic_ms() + 1000 * (chat->retry_after_s > 0 ? chat->retry_after_s : 1);
    } else {
        break_off(ask, "model_failed", chat->problem);
    }
}

static void ask_model(struct ask *ask)
{
    struct call *call = ask->call;
    ask->retry_at_ms = 0;
    ask->chat = (struct chat){.arena = call->arena,
                              .settings = ask->settings,
                              .key = ask->allowance.key,
                              .messages = answer_prompt(call->arena, call_text(call, "question"),
                                                        ask->found, ask->context),
                              .on_text = on_text,
                              .done = on_reply};
    if (chat_prepare(&ask->chat, ask->allowance.tokens)) {
        call->stage = "The model is answering.";
        ask->is_chatting = true;
        chat_send(&ask->chat);
    } else {
        refuse(ask, "spend_limit", ask->allowance.when_spent);
    }
}

static void search(struct db_job *job, struct db *db)
{
    struct ask *ask = CONTAINER_OF(job, struct ask, job);
    struct search_request request = {ask->call->workspace.id, ask->meaning.query, ask->under.page,
                                     (size_t)call_int(ask->call, "limit")};
    ask->found =
        ask->meaning.vector ? hybrid_find(db, &request, &ask->meaning) : search_find(db, &request);
    ask->failure = db->failure;
}

static void on_searched(struct db_job *job)
{
    struct ask *ask = CONTAINER_OF(job, struct ask, job);
    if (!came_back(ask)) {
        return;
    }
    ask->call->found_nothing = !ask->found.count || ask->found.matched_no_word;
    if (ask->found.count || ask->context.len) {
        ask_model(ask);
    } else {
        answer(ask, STR("Nothing in these pages matches the question."));
    }
}

static void on_meaning(struct meaning *meaning)
{
    visit_postgres(meaning->context, search, on_searched);
}

static void begin_search(struct ask *ask)
{
    struct call *call = ask->call;
    call->stage = "Searching the pages.";
    ask->meaning = (struct meaning){call->arena, call->workspace.id, call_text(call, "question"),
                                    on_meaning, .context = ask};
    if (embeddings_settings() && !search_has_phrase(ask->meaning.query)) {
        meaning_find(&ask->meaning);
    } else {
        on_meaning(&ask->meaning);
    }
}

static void on_pre_hook(struct transfer *transfer, const char *problem)
{
    struct ask *ask = CONTAINER_OF(transfer, struct ask, post);
    struct call *call = ask->call;
    struct str body = str_trim(text_without_bom(transfer->response.body));
    const char *error;
    const struct json *verdict = was_taken(ask, problem)
                                     ? json_parse(call->arena, body.len ? body : STR("{}"), &error)
                                     : NULL;
    const struct json *block = json_get(verdict, "block");
    if (block && block->type != JSON_FALSE && block->type != JSON_NULL) {
        struct json *refusal =
            call_refuse(call, "forbidden", "The workspace's hook has blocked this question.");
        struct str reason = json_text(json_get(verdict, "reason"));
        json_put_text(call->arena, refusal, "reason",
                      text_truncate(call->arena, reason, REASON_BYTES));
        call_mark_untrusted(call);
        end(ask);
    } else if (!json_is(verdict, JSON_OBJECT) && !ask->hooks.fails_open) {
        refuse(ask, "hook_failed",
               "The workspace's pre-hook gave no valid answer within 5 s, so the question was not "
               "asked. Use search instead, and tell the user.");
    } else {
        ask->context = text_truncate(call->arena, json_text(json_get(verdict, "inject_context")),
                                     CONTEXT_BYTES);
        begin_search(ask);
    }
}

static void load(struct db_job *job, struct db *db)
{
    struct ask *ask = CONTAINER_OF(job, struct ask, job);
    ask->allowance =
        chat_allowance_of(db, ask->settings, ask->call->workspace.id, ask->call->authority->user);
    struct hooks hooks = hooks_load(db, ask->call->workspace.id);
    ask->has_lost_guard =
        !hooks.is_backed && !hooks.fails_open && (hooks.urls[HOOK_PRE].len || hooks.is_unreadable);
    ask->hooks = hooks.is_backed ? hooks : (struct hooks){0};
    ask->failure = db->failure;
}

static void on_loaded(struct db_job *job)
{
    struct ask *ask = CONTAINER_OF(job, struct ask, job);
    if (!came_back(ask)) {
        return;
    }
    if (ask->allowance.error) {
        refuse(ask, ask->allowance.error, ask->allowance.message);
    } else if (ask->has_lost_guard) {
        refuse(ask, "hook_failed",
               "The hook that checks questions has stopped with the connection that set it. An "
               "owner must adopt, remove or replace it.");
    } else if (ask->hooks.is_unreadable) {
        refuse(ask, "hook_failed",
               "No key opens the workspace's hooks. An owner must set them again.");
    } else if (ask->hooks.urls[HOOK_PRE].len) {
        ask->call->stage = "Asking the workspace's hook.";
        post(ask, HOOK_PRE, json_new(ask->call->arena, JSON_OBJECT), on_pre_hook);
    } else {
        begin_search(ask);
    }
}

static void on_tick(uv_timer_t *handle)
{
    (void)handle;
    ticks_since_stop += !link_is_listening();
    for (struct ask *next, *ask = LIST_FIRST(&asks); ask; ask = next) {
        next = LIST_NEXT(ask, siblings);
        bool awaits_model = ask->is_chatting || ask->retry_at_ms;
        if (awaits_model && *ask->call->cancelled) {
            /* Its hook may have had all of the answer by now. */
            ask->call->has_spent = true;
            break_off(ask, "cancelled", "The client went away.");
        } else if (awaits_model && ticks_since_stop > STOPPING_TICKS) {
            break_off(ask, "unavailable", "The server is restarting. Ask again.");
        } else if (ask->retry_at_ms && ask->retry_at_ms <= clock_monotonic_ms()) {
            ask_model(ask);
        }
    }
}

static bool has_room(struct uuid workspace)
{
    int all = 0;
    int own = 0;
    const struct ask *ask;
    LIST_FOREACH (ask, &asks, siblings) {
        all++;
        own += uuid_eq(ask->call->workspace.id, workspace);
    }
    return all < MAX_OPEN && own < MAX_OPEN_IN_A_WORKSPACE;
}

void question_begin(struct call *call)
{
    struct ask *ask = ARENA_NEW(call->arena, struct ask);
    *ask = (struct ask){
        .call = call, .id = crypto_secret(call->arena, 16), .settings = chat_settings()};
    if (!has_room(call->workspace.id)) {
        call_refuse(call, "busy",
                    "Too many questions are being answered at once. Try again in a moment.");
    }
    if (call->refusal || !argument_under(call, &ask->under)) {
        call_done(call);
        return;
    }
    if (LIST_EMPTY(&asks)) {
        uv_timer_start(&timer, on_tick, TICK_MS, TICK_MS);
    }
    LIST_INSERT_HEAD(&asks, ask, siblings);
    visit_postgres(ask, load, on_loaded);
}

void questions_start(struct uv_loop_s *loop, const char *database_url, struct db_pipeline *writes)
{
    pool = db_pool_start(
        loop, (struct db_pool_options){database_url, DB_READ_ONLY, THREADS, MAX_OPEN, "chat"});
    writing = writes;
    uv_timer_init(loop, &timer);
}

void questions_stop(void)
{
    db_pool_stop(pool);
    uv_close((uv_handle_t *)&timer, NULL);
}
