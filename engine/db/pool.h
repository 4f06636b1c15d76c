/* Threads that run blocking work for the loop, each with a connection of its own. */
#pragma once

#include "base/trace.h"
#include "db/db.h"

struct uv_loop_s;
struct db_pool;

struct db_job {
    struct arena *arena; /* the thread's alone until done() */
    /* On a thread. It is called even when there is no connection: db->failure then says so. */
    void (*run)(struct db_job *job, struct db *db);
    /* On the loop, afterwards. */
    void (*done)(struct db_job *job);
    const struct trace *trace; /* for what run() logs; may be NULL */
    struct db_job *next;
    int64_t queued_ms;
};

struct db_pool_options {
    const char *url;
    enum db_mode mode;
    int threads;
    int max_waiting;
    const char *name; /* for metrics */
};

struct db_pool *db_pool_start(struct uv_loop_s *loop, struct db_pool_options options);
/* False when too many jobs wait: answer 503. */
bool db_pool_submit(struct db_pool *pool, struct db_job *job);
/* Finishes the jobs that it has; the loop frees it. */
void db_pool_stop(struct db_pool *pool);
void db_pool_write_metrics(struct buf *out);
