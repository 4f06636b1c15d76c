#include "gate/perform.h"

#include "accounts/grant.h"
#include "base/log.h"
#include "db/defer.h"
#include "gate/record.h"

#define MAX_WAITING_JOBS 1024

static struct db_pool *read_pool;
static struct db_pool *write_pool;

static void run_write(struct invocation *inv, struct db *db)
{
    db_begin(db);
    const struct tool_handler *handler = inv->call.tool->handler;
    if (inv->before_write) {
        inv->before_write(inv, db);
    }
    (inv->is_booking ? handler->keeps_books : handler->run)(&inv->call, db);
    if (inv->before_commit && !db->failure && !inv->call.refusal) {
        inv->before_commit(inv, db);
    }
    if (record_is_paid(inv)) {
        db_settle(db); /* so that a refusal below can only be the balance's */
    }
    if (db->failure || call_gave_up(&inv->call)) {
        db_rollback(db);
        return;
    }
    ledger_insert(db, record_row(inv));
    inv->is_unpaid = db->failure == DB_REJECTED && record_is_paid(inv);
    inv->is_recorded = db_commit(db);
    if (inv->is_recorded && inv->call.revokes && revocation_await(db) && handler->confirm) {
        handler->confirm(&inv->call, db);
    }
}

static bool has_books_to_keep(const struct invocation *inv)
{
    return inv->call.tool->handler->keeps_books && !inv->is_booking && !inv->call.refusal;
}

static void run_on_thread(struct db_job *job, struct db *db)
{
    struct invocation *inv = CONTAINER_OF(job, struct invocation, job);
    const struct tool *tool = inv->call.tool;
    bool runs = !db->failure && !call_gave_up(&inv->call);
    if (runs && ((tool->effect == EFFECT_READ && !inv->is_booking) || inv->has_open_row)) {
        tool->handler->run(&inv->call, db);
    } else if (runs) {
        run_write(inv, db);
    }
    if (db->failure && !inv->is_unpaid) {
        log_error("%.*s failed: %s", STR_FMT(tool->name), db->message);
        if (runs && (inv->has_open_row || inv->is_recorded)) {
            record_doubt(inv);
        } else {
            record_failure(inv, db->failure);
        }
    }
    inv->row = inv->is_recorded || has_books_to_keep(inv) ? NULL : record_row(inv);
}

static void keep_books(struct invocation *inv)
{
    inv->is_booking = true;
    call_run_on(&inv->call, write_pool);
}

static void on_approval(struct approval_query *query)
{
    struct invocation *inv = CONTAINER_OF(query->call, struct invocation, call);
    if (query->has_yes && !query->failure) {
        inv->approved_by = query->approver;
        inv->call.json = NULL;
        inv->call.refusal = NULL;
        perform(inv);
        return;
    }
    if (query->failure) {
        record_failure(inv, query->failure);
    }
    record_call(inv);
}

static void seek_approval(struct invocation *inv, enum approver approver)
{
    inv->row = NULL;
    inv->wants_owners_yes = false;
    inv->approval = arena_alloc(inv->arena, sizeof *inv->approval);
    *inv->approval = (struct approval_query){.call = &inv->call,
                                             .approver = approver,
                                             .round = inv->round,
                                             .waits = inv->waits_for_approval,
                                             .done = on_approval};
    approvals_ask(inv->approval);
}

bool call_has_owners_yes(struct call *call)
{
    struct invocation *inv = CONTAINER_OF(call, struct invocation, call);
    inv->wants_owners_yes = inv->approved_by < APPROVER_OWNER;
    if (inv->wants_owners_yes) {
        call_refuse(call, APPROVAL_REQUIRED, "An owner must approve this call first.");
    }
    return !inv->wants_owners_yes;
}

static void after_thread(struct db_job *job)
{
    struct invocation *inv = CONTAINER_OF(job, struct invocation, job);
    if (inv->is_recorded) {
        record_finish(inv);
    } else if (inv->is_unpaid) {
        record_as_unpaid(inv);
    } else if (inv->wants_owners_yes && !inv->is_unavailable) {
        seek_approval(inv, APPROVER_OWNER);
    } else if (has_books_to_keep(inv)) {
        keep_books(inv);
    } else {
        record_call(inv);
    }
}

void call_done(struct call *call)
{
    struct invocation *inv = CONTAINER_OF(call, struct invocation, call);
    if (has_books_to_keep(inv)) {
        keep_books(inv);
    } else {
        record_call(inv);
    }
}

void call_run_on(struct call *call, struct db_pool *pool)
{
    struct invocation *inv = CONTAINER_OF(call, struct invocation, call);
    inv->job = (struct db_job){
        .arena = inv->arena, .run = run_on_thread, .done = after_thread, .trace = &inv->trace};
    struct db_pool *usual = call->tool->effect == EFFECT_READ ? read_pool : write_pool;
    if (!db_pool_submit(pool ? pool : usual, &inv->job)) {
        record_failure(inv, DB_UNAVAILABLE);
        record_call(inv);
    }
}

static void submit(struct invocation *inv)
{
    const struct tool *tool = inv->call.tool;
    if (tool->handler->start) {
        tool->handler->start(&inv->call);
    } else if (!tool->handler->run) {
        keep_books(inv);
    } else {
        call_run_on(&inv->call, NULL);
    }
}

static void on_opened(void *context, enum db_failure failure)
{
    struct invocation *inv = context;
    inv->has_open_row = !failure;
    if (!failure) {
        submit(inv);
    } else if (failure == DB_REJECTED && record_is_paid(inv)) {
        record_as_unpaid(inv);
    } else {
        inv->is_unavailable = true;
        record_finish(inv);
    }
}

static void open_row(struct invocation *inv)
{
    record_doubt(inv);
    struct ledger_row *row = record_row(inv);
    inv->call.json = NULL;
    inv->call.refusal = NULL;
    ledger_append(row, on_opened, inv);
}

static void recall(struct invocation *inv)
{
    inv->call.written_text = inv->memo.written_text;
    inv->call.quote = inv->memo.quote;
    if (!inv->only_writes_text) {
        inv->call.text = json_parse_stored(inv->arena, inv->memo.written_text)->text;
    }
}

static void render(struct invocation *inv, struct str version, struct db_rows rows)
{
    struct call *call = &inv->call;
    inv->memo = (struct memo){0};
    call->tool->handler->render(call, rows);
    if (version.ptr && call->text.ptr) {
        call->written_text = json_to_text(inv->arena, json_string(inv->arena, call->text));
        inv->memo = (struct memo){.version = arena_copy(inv->arena, version),
                                  .written_text = call->written_text,
                                  .quote = call->quote};
    }
}

static void on_looked_up(struct db_batch_item *item, enum db_failure failure, struct db_rows rows)
{
    struct invocation *inv = CONTAINER_OF(item, struct invocation, lookup);
    struct str version = db_get_text(rows, 0, 0);
    rows.first_column++;
    if (failure) {
        inv->memo = (struct memo){0};
        record_failure(inv, failure);
    } else if (version.ptr && str_eq(version, inv->memo.version)) {
        recall(inv);
    } else {
        render(inv, version, rows);
    }
    if (inv->call.json || inv->call.text.ptr || inv->call.written_text.ptr) {
        record_call(inv);
    } else {
        submit(inv);
    }
}

static void look_up(struct invocation *inv)
{
    inv->call.text = inv->call.written_text = STR_NONE;
    inv->call.quote = (struct ledger_quote){0};
    inv->lookup.done = on_looked_up;
    db_batch_add(inv->call.tool->lookups, &inv->lookup);
}

static void on_confirmed(void *context, enum db_failure failure)
{
    struct invocation *inv = context;
    if (failure == DB_REJECTED) {
        look_up(inv);
    } else {
        inv->is_unavailable = failure != DB_OK;
        record_finish(inv);
    }
}

/* A remembered result mostly still holds, so one statement checks that and records the call. */
static void confirm_or_look_up(struct invocation *inv)
{
    if (inv->memo.written_text.ptr && !record_is_paid(inv)) {
        recall(inv);
        struct ledger_row *row = record_row(inv);
        if (ledger_row_receipt(row).day) {
            ledger_append_if(row, inv->call.tool->confirmations, &inv->lookup, on_confirmed, inv);
            return;
        }
    }
    look_up(inv);
}

void perform(struct invocation *inv)
{
    const struct tool *tool = inv->call.tool;
    enum approver approver = approvals_needed(tool);
    if (approver > inv->approved_by) {
        seek_approval(inv, approver);
        return;
    }
    size_t count = tool->lookups ? tool->handler->bind(&inv->call, inv->values) : 0;
    if (count) {
        inv->memo_key = memo_key(inv->arena, tool->lookups, inv->values, count);
        inv->memo = memo_find(inv->arena, inv->memo_key);
        inv->values[count++] = db_bytes(inv->memo.version);
        inv->lookup = (struct db_batch_item){.values = inv->values, .count = count};
        confirm_or_look_up(inv);
    } else if (inv->call.refusal) {
        record_call(inv);
    } else if (tool->handler->acts_outside && tool->effect != EFFECT_READ) {
        open_row(inv);
    } else {
        submit(inv);
    }
}

void invoke_start(struct uv_loop_s *loop, const struct config *config)
{
    struct db_pool_options options = {config->database_url, DB_READ_ONLY, config->workers,
                                      MAX_WAITING_JOBS, "reads"};
    read_pool = db_pool_start(loop, options);
    options.mode = DB_READ_WRITE;
    options.name = "writes";
    write_pool = db_pool_start(loop, options);
    approvals_start(loop, write_pool);
}

void invoke_stop(void)
{
    db_pool_stop(read_pool);
    db_pool_stop(write_pool);
    approvals_stop();
}
