/* A call: who is asking, the function in its transaction, and the answer. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "db/batch.h"
#include "ledger/ledger.h"
#include "sqltools/sqltools.h"
#include "sqltools/statement.h"
#include "sqltools/transaction.h"

#include <inttypes.h>
#include <libpq-fe.h>

#define SHOWN_MESSAGE_BYTES 2000

struct sql_call {
    struct call *call;
    const struct sql_options *options;
    struct statement statement;
    struct sql_identity identity;
    struct db_value asked[2];
    struct db_batch_item lookup;
    struct db_job job;
};

static struct db_batch *caller_finds;

static void refuse_as_down(struct call *call, const char *why)
{
    call_refuse(call, "temporarily_unavailable",
                "The tool's database is %s. Nothing was changed: try again later.", why);
}

static struct str field_of(const struct transaction *txn, int code)
{
    struct str text = str_from(PQresultErrorField(txn->error, code));
    return text_is_utf8(text) ? text_head_bytes(text, SHOWN_MESSAGE_BYTES) : STR_NONE;
}

/* What a caller can mend is passed on. The rest is for the operator, in the log. */
static const char *refusal_for(struct str state)
{
    if (str_starts(state, "22")) {
        return "invalid_arguments";
    }
    if (str_is(state, "42501")) {
        return "forbidden";
    }
    return str_starts(state, "23") || str_starts(state, "P0") ? "rejected" : NULL;
}

static void refuse(const struct sql_call *sql, const struct transaction *txn)
{
    struct call *call = sql->call;
    struct str state = txn->sqlstate;
    if (refusal_for(state)) {
        struct json *refusal = call_refuse(call, refusal_for(state), "%.*s",
                                           STR_FMT(field_of(txn, PG_DIAG_MESSAGE_PRIMARY)));
        struct str hint = field_of(txn, PG_DIAG_MESSAGE_HINT);
        if (hint.len) {
            json_put_text(call->arena, refusal, "hint", hint);
        }
        call_mark_untrusted(call);
        return;
    }
    log_error("%.*s failed: %s", STR_FMT(call->tool->name), txn->message);
    if (str_is(state, "57014")) {
        call_refuse(call, "timeout",
                    "The call passed its limit of %" PRId64 " s and changed nothing. Ask for less.",
                    sql->options->timeout);
    } else if (!state.ptr || db_failure_of(txn->error) == DB_UNAVAILABLE) {
        refuse_as_down(call, "busy or down");
    } else {
        call_refuse(call, "internal_error",
                    "The function failed (SQLSTATE %.*s) and changed nothing. Tell the user.",
                    STR_FMT(state));
    }
}

/* The type json can hold what our parser refuses, such as a key twice. That goes out as text. */
static struct json *value_at(struct arena *arena, struct db_rows rows, int row)
{
    const char *error;
    struct str text = db_get_text(rows, row, 0);
    struct json *value = text.ptr ? json_parse(arena, text, &error) : NULL;
    return value ? value : json_string(arena, text);
}

static void answer(const struct sql_call *sql, struct db_rows rows)
{
    struct call *call = sql->call;
    struct arena *arena = call->arena;
    const struct json *function = json_get(call->tool->definition, ADDED_PRIVATE);
    struct str returns = json_text(json_get(function, "returns"));
    if (str_is(returns, "nothing")) {
        json_put(call_return_json(call), "result", json_new(arena, JSON_NULL));
    } else if (str_is(returns, "set")) {
        struct json *result = call_return_untrusted_json(call);
        struct json *list = json_put(result, "rows", json_new(arena, JSON_ARRAY));
        int row = 0;
        for (; row < rows.count && row < sql->options->max_rows && !db_get_bool(rows, row, 1);
             row++) {
            json_push(list, value_at(arena, rows, row));
        }
        json_put_bool(arena, result, "truncated", row < rows.count);
    } else if (db_get_bool(rows, 0, 1)) {
        call_refuse(call, "result_too_large",
                    "The result is over %" PRId64 " bytes, so nothing was changed. Ask for less.",
                    sql->options->max_bytes);
    } else {
        json_put(call_return_untrusted_json(call), "result", value_at(arena, rows, 0));
    }
}

static void commit(const struct sql_call *sql, struct transaction *txn)
{
    transaction_run(txn, "COMMIT", NULL, 0);
    if (txn->message && !txn->sqlstate.ptr) {
        log_error("%.*s failed: %s", STR_FMT(sql->call->tool->name), txn->message);
        call_refuse(sql->call, LEDGER_OUTCOME_UNKNOWN,
                    "The database was lost during the commit, so the call may or may not have "
                    "taken effect. Check before you repeat it.");
    } else if (txn->message) {
        refuse(sql, txn);
    }
}

static void run(struct db_job *job, struct db *db)
{
    const struct sql_call *sql = CONTAINER_OF(job, struct sql_call, job);
    struct call *call = sql->call;
    if (clock_monotonic_ms() - job->queued_ms > sql->options->timeout * 1000) {
        refuse_as_down(call, "busy or down");
    }
    if (call_gave_up(call)) {
        return;
    }
    bool reads = call->tool->effect == EFFECT_READ;
    const char *values[] = {sql->statement.arguments,
                            arena_printf(job->arena, "%" PRId64, sql->options->max_rows + 1).ptr,
                            arena_printf(job->arena, "%" PRId64, sql->options->max_bytes).ptr};
    struct transaction txn = transaction_begin(db, sql->options, reads, &sql->identity);
    bool has_begun = !txn.message;
    txn.cancelled = call->cancelled;
    struct db_rows rows = transaction_run(&txn, sql->statement.sql, values, COUNT_OF(values));
    txn.cancelled = NULL;
    if (call_gave_up(call)) {
        transaction_end(&txn);
        return;
    }
    if (!has_begun) {
        log_error("%.*s failed: %s", STR_FMT(call->tool->name), txn.message);
        refuse_as_down(call, "out of reach");
    } else if (txn.message) {
        refuse(sql, &txn);
    } else {
        answer(sql, rows);
    }
    if (!reads && !call_gave_up(call)) {
        commit(sql, &txn);
    }
    transaction_end(&txn);
}

static void after_run(struct db_job *job)
{
    call_done(CONTAINER_OF(job, struct sql_call, job)->call);
}

static void on_caller(struct db_batch_item *item, enum db_failure failure, struct db_rows rows)
{
    struct sql_call *sql = CONTAINER_OF(item, struct sql_call, lookup);
    struct call *call = sql->call;
    struct arena *arena = call->arena;
    sql->identity = (struct sql_identity){
        .user_id = arena_copy(arena, uuid_to_text(arena, call->authority->user)).ptr,
        .email = arena_copy(arena, db_get_text(rows, 0, 0)).ptr,
        .workspace = arena_copy(arena, call->workspace.slug).ptr,
        .role = role_name(call->workspace.role),
        .client_id = arena_copy(arena, db_get_text(rows, 0, 1)).ptr,
        .connection_id = arena_copy(arena, uuid_to_text(arena, call->authority->grant)).ptr,
        .scope = arena_copy(arena, scopes_text(arena, call->authority->scopes)).ptr};
    sql->job = (struct db_job){.arena = arena, .run = run, .done = after_run, .trace = call->trace};
    if (failure || !rows.count || !sql_submit(added_of(call->tool->toolset), &sql->job)) {
        refuse_as_down(call, "busy or down");
        call_done(call);
    }
}

static void start(struct call *call)
{
    struct sql_call *sql = ARENA_NEW(call->arena, struct sql_call);
    *sql = (struct sql_call){
        .call = call,
        .options = sql_options_of(added_of(call->tool->toolset)),
        .asked = {db_uuid(call->authority->user), db_uuid(call->authority->app)},
        .lookup = {.values = sql->asked, .count = COUNT_OF(sql->asked), .done = on_caller}};
    const char *problem = statement_of(call, &sql->statement);
    if (problem) {
        call_refuse(call, "invalid_arguments", "%s", problem);
        call_done(call);
    } else {
        db_batch_add(caller_finds, &sql->lookup);
    }
}

const struct tool_handler sql_handler = {.start = start, .acts_outside = true};

void sqltools_start(struct db_pipeline *reads)
{
    caller_finds = db_batch_new(reads,
                                "SELECT n, u.email, (SELECT client_id FROM apps WHERE id = app_id)"
                                " FROM unnest($1, $2) WITH ORDINALITY asked (user_id, app_id, n),"
                                " LATERAL (SELECT email FROM users WHERE id = user_id OFFSET 0) u",
                                1);
}
