#include "db/pipeline.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/turn.h"

#include <libpq-fe.h>
#include <stdlib.h>
#include <uv.h>

#define TICK_MS 200
#define STATEMENT_TIMEOUT_MS 4000
#define SILENCE_MS (STATEMENT_TIMEOUT_MS + DB_GRACE_MS)

struct statement {
    struct statement *next;
    db_reply_fn *done;
    void *context;
    PGresult *result; /* the first failure, or else the last result */
    bool prepares;
};

struct db_pipeline {
    struct arena *arena;
    struct db_pipeline_options options;
    uv_timer_t tick;
    struct turn_task flush;
    bool stopping;

    uv_work_t connecting; /* its data is set while it runs */
    PGconn *connected;
    char message[256];
    bool reported_down;

    PGconn *connection;
    uv_poll_t *poll;
    int polled_events;
    struct db_statements prepared;
    struct statement *first;
    struct statement *last;
    int64_t waiting_since_ms;
};

static void complete_first(struct db_pipeline *p, enum db_failure failure)
{
    struct statement *statement = p->first;
    p->first = statement->next;
    if (statement->done) {
        int count = failure ? 0 : PQntuples(statement->result);
        statement->done(statement->context, failure,
                        (struct db_rows){.result = statement->result, .count = count});
    }
    PQclear(statement->result);
    free(statement);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void disconnect(struct db_pipeline *p)
{
    if (!p->connection) {
        return;
    }
    uv_close((uv_handle_t *)p->poll, free_handle);
    PQfinish(p->connection);
    p->connection = NULL;
    buf_free(&p->prepared.texts);
    while (p->first) {
        complete_first(p, DB_UNAVAILABLE);
    }
}

static void report_down(struct db_pipeline *p, const char *reason)
{
    if (!p->reported_down) {
        log_error("no Postgres connection for %s: %s", p->options.name, reason);
    }
    p->reported_down = true;
}

static void lose_connection(struct db_pipeline *p)
{
    char reason[256];
    db_describe_failure(p->connection, NULL, reason, sizeof reason);
    report_down(p, reason);
    disconnect(p);
}

static void take_result(struct db_pipeline *p, PGresult *result)
{
    struct statement *statement = p->first;
    if (PQresultStatus(result) != PGRES_PIPELINE_SYNC) {
        bool failed_before = statement->result && db_failure_of(statement->result);
        PQclear(failed_before ? result : statement->result);
        statement->result = failed_before ? statement->result : result;
        statement->prepares &= db_failure_of(statement->result) != DB_OK;
        return;
    }
    PQclear(result);
    p->waiting_since_ms = clock_monotonic_ms();
    enum db_failure failure = db_failure_of(statement->result);
    if (failure) {
        char reason[256];
        db_describe_failure(p->connection, statement->result, reason, sizeof reason);
        log_error("a statement for %s failed: %s", p->options.name, reason);
    }
    /* Later statements count on that name, and only a new connection sets them right. */
    if (statement->prepares) {
        disconnect(p);
    } else {
        complete_first(p, failure);
    }
}

static void receive(struct db_pipeline *p)
{
    while (p->connection && p->first && !PQisBusy(p->connection)) {
        PGresult *result = PQgetResult(p->connection);
        if (result) {
            take_result(p, result);
        }
        if (p->connection && PQstatus(p->connection) != CONNECTION_OK) {
            lose_connection(p);
        }
    }
    PGnotify *notice;
    while (p->connection && (notice = PQnotifies(p->connection))) {
        p->options.on_notify(notice->relname, notice->extra);
        PQfreemem(notice);
    }
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct db_pipeline *p = poll->data;
    if (!PQconsumeInput(p->connection) || status < 0) {
        lose_connection(p);
        return;
    }
    receive(p);
    if (events & UV_WRITABLE) {
        turn_post(&p->flush);
    }
}

static void flush(struct turn_task *task)
{
    struct db_pipeline *p = CONTAINER_OF(task, struct db_pipeline, flush);
    if (!p->connection) {
        return;
    }
    int unsent = PQflush(p->connection);
    if (unsent < 0 || PQstatus(p->connection) != CONNECTION_OK) {
        lose_connection(p);
        return;
    }
    int events = UV_READABLE | (unsent ? UV_WRITABLE : 0);
    if (events != p->polled_events) {
        uv_poll_start(p->poll, p->polled_events = events, on_poll);
    }
    /* libpq reads while it waits to write, and the socket will not report that input again. */
    receive(p);
}

bool db_pipeline_send(struct db_pipeline *p, const char *sql, const struct db_value *values,
                      size_t count, db_reply_fn *done, void *context)
{
    if (!p->connection) {
        return false;
    }
    struct db_call call;
    db_call_init(&call, &p->prepared, sql, values, count);
    /* These fail only with the connection, which flush() then finds. */
    if (!call.is_prepared) {
        PQsendPrepare(p->connection, call.name, sql, call.count, call.types);
        db_statements_add(&p->prepared, sql);
    }
    PQsendQueryPrepared(p->connection, call.name, call.count, call.values, call.lengths,
                        call.formats, 1);
    PQpipelineSync(p->connection);

    struct statement *statement = must_realloc(NULL, sizeof *statement);
    *statement =
        (struct statement){.done = done, .context = context, .prepares = !call.is_prepared};
    if (!p->first) {
        p->waiting_since_ms = clock_monotonic_ms();
    }
    *(p->first ? &p->last->next : &p->first) = statement;
    p->last = statement;
    turn_post(&p->flush);
    return true;
}

/* On a thread: libpq's own asynchronous connect blocks on DNS and has no time-out. */
static void connect_blocking(uv_work_t *work)
{
    struct db_pipeline *p = CONTAINER_OF(work, struct db_pipeline, connecting);
    p->connected = db_connect(p->options.url, p->options.mode, STATEMENT_TIMEOUT_MS, p->message,
                              sizeof p->message);
}

static void adopt_connection(struct db_pipeline *p)
{
    if (!p->connected) {
        report_down(p, p->message);
        return;
    }
    if (p->reported_down) {
        log_info("Postgres is back for %s", p->options.name);
    }
    p->reported_down = false;
    p->connection = p->connected;
    PQenterPipelineMode(p->connection);
    p->poll = must_calloc(sizeof *p->poll);
    p->poll->data = p;
    uv_poll_init(p->tick.loop, p->poll, PQsocket(p->connection));
    uv_poll_start(p->poll, p->polled_events = UV_READABLE, on_poll);

    /* One plan for every size of array, and one that stays good as an empty table fills. */
    db_pipeline_send(p, "SET plan_cache_mode = force_generic_plan", NULL, 0, NULL, NULL);
    db_pipeline_send(p, "SET enable_seqscan = off", NULL, 0, NULL, NULL);
    if (p->options.on_connect) {
        p->options.on_connect(p);
    }
}

static void free_pipeline(uv_handle_t *tick)
{
    arena_free(CONTAINER_OF(tick, struct db_pipeline, tick)->arena);
}

static void after_connecting(uv_work_t *work, int status)
{
    (void)status;
    struct db_pipeline *p = work->data;
    work->data = NULL;
    if (p->stopping) {
        PQfinish(p->connected);
        uv_close((uv_handle_t *)&p->tick, free_pipeline);
    } else {
        adopt_connection(p);
    }
}

static void on_tick(uv_timer_t *tick)
{
    struct db_pipeline *p = CONTAINER_OF(tick, struct db_pipeline, tick);
    if (p->first && clock_monotonic_ms() - p->waiting_since_ms > SILENCE_MS) {
        report_down(p, "the server does not answer");
        disconnect(p);
    }
    if (!p->connection && !p->connecting.data) {
        p->connecting.data = p;
        uv_queue_work(tick->loop, &p->connecting, connect_blocking, after_connecting);
    }
}

struct db_pipeline *db_pipeline_start(struct uv_loop_s *loop, struct db_pipeline_options options)
{
    struct arena *arena = arena_new();
    struct db_pipeline *p = ARENA_NEW(arena, struct db_pipeline);
    p->arena = arena;
    p->options = options;
    p->flush.run = flush;
    uv_timer_init(loop, &p->tick);
    uv_timer_start(&p->tick, on_tick, TICK_MS, TICK_MS);
    connect_blocking(&p->connecting);
    adopt_connection(p);
    return p;
}

void db_pipeline_stop(struct db_pipeline *p)
{
    p->stopping = true;
    uv_timer_stop(&p->tick);
    disconnect(p);
    if (!p->connecting.data) {
        uv_close((uv_handle_t *)&p->tick, free_pipeline);
    }
}

bool db_pipeline_is_up(const struct db_pipeline *p)
{
    return p->connection != NULL;
}

struct arena *db_pipeline_arena(struct db_pipeline *p)
{
    return p->arena;
}
