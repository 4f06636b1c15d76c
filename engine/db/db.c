#include "db/db.h"

#include "db/defer.h"
#include "db/planned.h"

#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>

/* An idle connection has nothing to read unless the server has ended it. */
static bool is_reusable(PGconn *connection)
{
    struct pollfd socket = {.fd = PQsocket(connection), .events = POLLIN};
    return PQtransactionStatus(connection) == PQTRANS_IDLE && poll(&socket, 1, 0) == 0;
}

bool db_use(struct db *db, struct arena *arena)
{
    db->arena = arena;
    db->sqlstate[0] = db->message[0] = '\0';
    if (!db->connection || !is_reusable(db->connection)) {
        db_close(db);
        db->connection = db_connect(db->url, db->mode, db->statement_timeout_ms, db->message,
                                    sizeof db->message);
    }
    db->failure = db->connection ? DB_OK : DB_UNAVAILABLE;
    return db->failure == DB_OK;
}

void db_close(struct db *db)
{
    PQfinish(db->connection);
    db->connection = NULL;
    buf_free(&db->prepared.texts);
}

static void free_result(void *result)
{
    PQclear(result);
}

/* If nothing could be sent there is no result, which reads as a lost connection. */
static PGresult *accept_result(struct db *db, PGresult *result)
{
    arena_on_free(db->arena, free_result, result);
    if (!db->failure && db_failure_of(result)) {
        db->failure = db_failure_of(result);
        const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
        (void)snprintf(db->sqlstate, sizeof db->sqlstate, "%s", state ? state : "");
        db_describe_failure(db->connection, result, db->message, sizeof db->message);
    }
    return db->failure ? NULL : result;
}

static bool has_deferred(const struct db *db)
{
    return PQpipelineStatus(db->connection) != PQ_PIPELINE_OFF;
}

/* The result of the last statement that was sent, unless it or a deferred one failed. */
static PGresult *take_result(struct db *db)
{
    if (!has_deferred(db)) {
        return accept_result(db, db_await(db->connection, db->statement_timeout_ms));
    }
    PQpipelineSync(db->connection);
    PGresult *last = NULL;
    PGresult *next;
    do {
        next = db_await(db->connection, db->statement_timeout_ms);
        if (PQresultStatus(next) == PGRES_PIPELINE_SYNC) {
            PQclear(next);
            break;
        }
        last = accept_result(db, next);
    } while (next && PQstatus(db->connection) == CONNECTION_OK);
    PQexitPipelineMode(db->connection);
    return last;
}

void db_settle(struct db *db)
{
    if (has_deferred(db)) {
        take_result(db);
    }
}

static bool send_prepared(struct db *db, const char *sql, const struct db_value *values,
                          size_t count, bool is_deferred)
{
    if (db->failure) {
        return false;
    }
    struct db_call call;
    db_call_init(&call, &db->prepared, sql, values, count);
    if (!call.is_prepared) {
        PQsendPrepare(db->connection, call.name, sql, call.count, call.types);
        if (!take_result(db)) {
            return false;
        }
        db_statements_add(&db->prepared, sql);
    }
    if (is_deferred) {
        PQenterPipelineMode(db->connection);
    }
    PQsendQueryPrepared(db->connection, call.name, call.count, call.values, call.lengths,
                        call.formats, 1);
    return true;
}

struct db_rows db_execute(struct db *db, const char *sql, const struct db_value *values,
                          size_t count)
{
    PGresult *result = send_prepared(db, sql, values, count, false) ? take_result(db) : NULL;
    return (struct db_rows){.result = result, .count = PQntuples(result)};
}

void db_execute_deferred(struct db *db, const char *sql, const struct db_value *values,
                         size_t count)
{
    send_prepared(db, sql, values, count, true);
}

struct db_rows db_execute_planned(struct db *db, const char *sql, const struct db_value *values,
                                  size_t count)
{
    if (db->failure) {
        return (struct db_rows){0};
    }
    struct db_call call;
    db_call_init(&call, &db->prepared, sql, values, count);
    PQsendQueryParams(db->connection, sql, call.count, call.types, call.values, call.lengths,
                      call.formats, 1);
    PGresult *result = take_result(db);
    return (struct db_rows){.result = result, .count = PQntuples(result)};
}

bool db_script(struct db *db, const char *sql)
{
    db_settle(db);
    if (db->failure) {
        return false;
    }
    PQsendQuery(db->connection, sql);
    return take_result(db);
}

void db_begin(struct db *db)
{
    db_defer_bare(db, "BEGIN");
}

bool db_commit(struct db *db)
{
    if (db_script(db, "COMMIT")) {
        return true;
    }
    db_rollback(db);
    return false;
}

void db_rollback(struct db *db)
{
    db_settle(db);
    PGTransactionStatusType status = PQtransactionStatus(db->connection);
    if (status == PQTRANS_INTRANS || status == PQTRANS_INERROR) {
        PQsendQuery(db->connection, "ROLLBACK");
        PQclear(db_await(db->connection, db->statement_timeout_ms));
    }
}
