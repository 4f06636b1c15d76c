/* One turn of the model: it gets the conversation so far, and asks for calls or has the last word.
 */
#include "runs/run.h"

#include "base/text.h"
#include "runs/chat.h"

/* Webhooks and other slow jobs share the runners. */
#define MAX_TURNS_AT_ONCE 2
#define MAX_FAILURES 6
#define MAX_DELAY_S 600
#define SUMMARY_BYTES 12000
#define SHOWN_FINDINGS_OF_A_KIND 25

EMBED(prompt_common, "engine/runs/prompts/common.txt");
EMBED(prompt_analyze, "engine/runs/prompts/analyze.txt");
EMBED(prompt_create, "engine/runs/prompts/create.txt");
EMBED(prompt_manage, "engine/runs/prompts/manage.txt");
EMBED(prompt_automate, "engine/runs/prompts/automate.txt");

struct turn {
    const struct run *run;
    struct chat chat;
    struct errand errand;
};

static atomic_int turns_under_way;

static const char *prompt_of(struct str kind)
{
    return str_is(kind, "analyze")  ? prompt_analyze
           : str_is(kind, "create") ? prompt_create
           : str_is(kind, "manage") ? prompt_manage
                                    : prompt_automate;
}

static struct str findings_of(const struct run *run)
{
    struct db_rows rows = db_query(run->db,
                                   "SELECT finding FROM (SELECT *, rank() OVER (PARTITION BY kind"
                                   " ORDER BY n) FROM run_findings WHERE run_id = $1) ranked"
                                   " WHERE rank <= $2 ORDER BY n",
                                   db_uuid(run->id), db_int(SHOWN_FINDINGS_OF_A_KIND));
    struct buf text = {.arena = run->db->arena};
    buf_add(&text, run->counts);
    for (int row = 0; row < rows.count; row++) {
        buf_printf(&text, "\n%.*s", STR_FMT(db_get_text(rows, row, 0)));
    }
    return buf_str(&text);
}

static struct str task_of(const struct run *run)
{
    struct buf task = {.arena = run->db->arena};
    struct str instructions = json_text(json_get(run->orders, "instructions"));
    buf_add(&task, instructions.len ? instructions : STR("Review these docs."));
    if (run->under.page.len) {
        buf_printf(&task, "\n\nKeep to the pages under: %.*s", STR_FMT(run->under.page));
    }
    return buf_str(&task);
}

static struct json *conversation_of(const struct run *run)
{
    struct arena *arena = run->db->arena;
    struct json *messages = json_new(arena, JSON_ARRAY);
    json_push(messages,
              chat_message(arena, "system",
                           arena_printf(arena, "%s\n%s", prompt_of(run->kind), prompt_common)));
    if (run->events.ptr) {
        json_push(messages,
                  chat_untrusted_message(arena, "These events started this run.", run->events));
    }
    if (run->is_analysis) {
        json_push(messages,
                  chat_untrusted_message(arena, "The checks' counts, and their first findings.",
                                         findings_of(run)));
    }
    json_push(messages, chat_message(arena, "user", task_of(run)));
    struct db_rows rows =
        db_query(run->db, "SELECT message FROM run_messages WHERE run_id = $1 ORDER BY id",
                 db_uuid(run->id));
    for (int row = 0; row < rows.count; row++) {
        json_push(messages, json_parse_stored(arena, db_get_text(rows, row, 0)));
    }
    return messages;
}

static struct json *function_entry(struct arena *arena, struct json *list, struct str name)
{
    struct json *entry = json_push(list, json_new(arena, JSON_OBJECT));
    json_put_text(arena, entry, "type", STR("function"));
    struct json *function = json_put(entry, "function", json_new(arena, JSON_OBJECT));
    json_put_text(arena, function, "name", name);
    return function;
}

/* As declared: there is no user here whose confirmation it could get. */
static struct json *tools_of(const struct run *run)
{
    struct arena *arena = run->db->arena;
    struct json *tools = json_new(arena, JSON_ARRAY);
    struct caller caller = run_caller(run);
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        if (gate_lists(&caller, tool)) {
            const struct json *declared =
                json_parse_stored(arena, str_from(tool->handler->declaration));
            struct json *function = function_entry(arena, tools, tool->name);
            json_put(function, "description", json_share(arena, json_get(declared, "description")));
            json_put(function, "parameters", json_share(arena, tool->pinned.schema));
        }
    }
    return tools;
}

static void add_message(const struct run *run, const struct json *tool_call,
                        const struct json *message)
{
    struct arena *arena = run->db->arena;
    db_query(run->db, "INSERT INTO run_messages (run_id, tool_call, message) VALUES ($1, $2, $3)",
             db_uuid(run->id), db_text(tool_call ? json_to_text(arena, tool_call) : STR_NONE),
             db_text(message ? json_to_text(arena, message) : STR_NONE));
}

static void keep_calls(const struct run *run, const struct chat *chat)
{
    struct arena *arena = run->db->arena;
    struct json *message =
        chat_message(arena, "assistant", chat->text.len ? buf_str(&chat->text) : STR_NONE);
    struct json *calls = json_put(message, "tool_calls", json_new(arena, JSON_ARRAY));
    for (size_t i = 0; i < BUF_COUNT(&chat->calls, struct chat_call); i++) {
        const struct chat_call *call = &BUF_ITEMS(&chat->calls, struct chat_call)[i];
        json_put_text(arena, function_entry(arena, calls, buf_str(&call->name)), "arguments",
                      call->arguments.len ? buf_str(&call->arguments) : STR("{}"));
        json_put_text(arena, calls->last, "id", call->id);
    }
    add_message(run, NULL, message);
    JSON_EACH (call, calls) {
        add_message(run, call, NULL);
    }
}

/* Half a page must not be written, so none of its calls is made. It counts as a step. */
static void keep_cut_off(const struct run *run)
{
    struct arena *arena = run->db->arena;
    add_message(run, NULL, chat_message(arena, "assistant", STR("[cut off]")));
    add_message(
        run, NULL,
        chat_message(arena, "user",
                     STR("That reply was too long and was cut off, so none of its calls was "
                         "made. Go on in smaller pieces.")));
    db_query(run->db, "UPDATE runs SET steps = steps + 1 WHERE id = $1", db_uuid(run->id));
}

static enum job_outcome keep_failure(const struct run *run, const struct chat *chat)
{
    if (!chat->may_retry || run->failures + 1 >= MAX_FAILURES) {
        run_give_up(run, "model_failed", chat->problem);
        return JOB_DONE;
    }
    int64_t delay_s = (int64_t)1 << run->failures;
    delay_s = chat->retry_after_s > delay_s ? chat->retry_after_s : delay_s;
    run_note(run, arena_printf(run->db->arena, "%s It will be asked again.", chat->problem).ptr);
    return run_later(run, delay_s < MAX_DELAY_S ? delay_s : MAX_DELAY_S);
}

static enum job_outcome keep_reply(const struct run *run, const struct chat *chat)
{
    struct db *db = run->db;
    db_query(db, "UPDATE runs SET failures = $2 WHERE id = $1", db_uuid(run->id),
             db_int(chat->problem ? run->failures + 1 : 0));
    if (chat->problem) {
        return keep_failure(run, chat);
    }
    if (chat->is_cut_off && run->steps >= run_cap(run, "max_steps", chat->settings->max_steps)) {
        run_give_up(run, "step_limit",
                    "It reached its limit of steps, with replies that were cut off.");
    } else if (chat->is_cut_off) {
        keep_cut_off(run);
    } else if (chat->calls.len) {
        keep_calls(run, chat);
    } else {
        db_query(db, "UPDATE runs SET summary = $2 WHERE id = $1", db_uuid(run->id),
                 db_text(text_truncate(db->arena, buf_str(&chat->text), SUMMARY_BYTES)));
        run_end(run, NULL, "Done.");
    }
    return JOB_AGAIN;
}

static void on_reply(struct chat *chat)
{
    errand_done(&CONTAINER_OF(chat, struct turn, chat)->errand);
}

static void start(struct errand *errand)
{
    chat_send(&CONTAINER_OF(errand, struct turn, errand)->chat);
}

static void abandon(struct errand *errand)
{
    chat_cancel(&CONTAINER_OF(errand, struct turn, errand)->chat);
}

static bool is_wanted(struct errand *errand)
{
    const struct run *run = CONTAINER_OF(errand, struct turn, errand)->run;
    struct arena *lasting = run->db->arena;
    run->db->arena = arena_new();
    bool goes_on = run_load(run->db, run->id, &(struct run){0});
    arena_free(run->db->arena);
    run->db->arena = lasting;
    return goes_on;
}

static enum job_outcome converse(struct turn *turn, const struct chat_allowance *allowance)
{
    int64_t daily_tokens = allowance->tokens;
    const struct run *run = turn->run;
    struct db *db = run->db;
    int64_t own_tokens = run_cap(run, "max_tokens", turn->chat.settings->max_tokens) - run->tokens;
    turn->chat.messages = conversation_of(run);
    turn->chat.tools = tools_of(run);
    if (!chat_prepare(&turn->chat, own_tokens < daily_tokens ? own_tokens : daily_tokens)) {
        run_give_up(run, "spend_limit",
                    own_tokens < daily_tokens ? "It reached its limit of tokens."
                                              : allowance->when_spent);
        return JOB_DONE;
    }
    run_note(run, "The model is working.");
    bool has_ended = !db->failure && errand_run(&turn->errand);
    struct db_value used = db_int(chat_tokens(&turn->chat));
    db_query(db, chat_spend_sql, db_uuid(run->workspace), used, db_uuid(allowance->person));
    db_query(db, "UPDATE runs SET tokens = tokens + $2 WHERE id = $1", db_uuid(run->id), used);
    if (!has_ended || !run_hold(run)) {
        return JOB_AGAIN;
    }
    enum job_outcome outcome = keep_reply(run, &turn->chat);
    db_commit(db);
    return outcome;
}

enum job_outcome turn_take(struct run *run)
{
    const struct chat_section *settings = chat_settings();
    struct chat_allowance allowance =
        chat_allowance_of(run->db, settings, run->workspace, run->authority.user);
    if (allowance.error) {
        run_give_up(run, allowance.error, allowance.message);
        return JOB_DONE;
    }
    /* The loop uses the chat's arena while this thread asks whether the run is still wanted. */
    struct turn turn = {.run = run,
                        .chat = {.arena = arena_new(),
                                 .settings = settings,
                                 .key = allowance.key,
                                 .done = on_reply},
                        .errand = {.start = start, .abandon = abandon, .is_wanted = is_wanted}};
    enum job_outcome outcome =
        ++turns_under_way <= MAX_TURNS_AT_ONCE ? converse(&turn, &allowance) : run_later(run, 1);
    turns_under_way--;
    arena_free(turn.chat.arena);
    return outcome;
}
