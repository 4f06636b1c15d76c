#include "db/pool.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <uv.h>

#define STATEMENT_TIMEOUT_MS 20000
/* A server that refuses a connection does so sooner than this. */
#define TIMED_OUT_MS 2000
/* Postgres has few connections, so only the one that a pool would use next stays idle for long. */
#define IDLE_SPARE_S 3
#define IDLE_NEXT_S 120

struct job_queue {
    struct db_job *first;
    struct db_job *last;
    int count;
};

struct sleeper {
    pthread_cond_t wake;
    bool is_woken;
    LIST_ENTRY(sleeper) siblings;
};

struct db_pool {
    struct db_pool_options options;
    LIST_ENTRY(db_pool) siblings;
    uv_async_t wake_loop;
    pthread_mutex_t lock;
    LIST_HEAD(, sleeper) sleepers; /* the latest first, so a light load keeps to few connections */
    struct job_queue waiting;
    struct job_queue finished;
    bool stopping;
    pthread_t threads[];
};

static LIST_HEAD(, db_pool) pools;

static void enqueue(struct job_queue *queue, struct db_job *job)
{
    job->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    queue->count++;
}

static struct db_job *dequeue(struct job_queue *queue)
{
    struct db_job *job = queue->first;
    if (job) {
        queue->first = job->next;
        queue->count--;
    }
    return job;
}

static void wake_one(struct db_pool *pool)
{
    struct sleeper *sleeper = LIST_FIRST(&pool->sleepers);
    if (sleeper) {
        LIST_REMOVE(sleeper, siblings);
        sleeper->is_woken = true;
        pthread_cond_signal(&sleeper->wake);
    }
}

static void sleep_until_woken(struct db_pool *pool, struct db *db)
{
    struct sleeper sleeper = {.wake = PTHREAD_COND_INITIALIZER};
    LIST_INSERT_HEAD(&pool->sleepers, &sleeper, siblings);
    for (int idle_s = IDLE_SPARE_S; !sleeper.is_woken && db->connection; idle_s += IDLE_SPARE_S) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += IDLE_SPARE_S;
        pthread_cond_timedwait(&sleeper.wake, &pool->lock, &until);
        if (!sleeper.is_woken &&
            (LIST_FIRST(&pool->sleepers) != &sleeper || idle_s >= IDLE_NEXT_S)) {
            db_close(db);
        }
    }
    while (!sleeper.is_woken) {
        pthread_cond_wait(&sleeper.wake, &pool->lock);
    }
}

/* NULL when the pool has stopped. */
static struct db_job *await_job(struct db_pool *pool, struct db *db)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->waiting.first && !pool->stopping) {
        sleep_until_woken(pool, db);
    }
    struct db_job *job = dequeue(&pool->waiting);
    pthread_mutex_unlock(&pool->lock);
    return job;
}

/* Jobs that waited through an attempt that timed out share its failure, and so never pile up. */
static void connect_for(struct db_job *job, struct db *db, int64_t *timed_out_ms)
{
    if (job->queued_ms < *timed_out_ms) {
        db->arena = job->arena;
        db->failure = DB_UNAVAILABLE;
        return;
    }
    int64_t began_ms = clock_monotonic_ms();
    if (!db_use(db, job->arena) && clock_monotonic_ms() - began_ms >= TIMED_OUT_MS) {
        *timed_out_ms = clock_monotonic_ms();
    }
}

static void *work(void *context)
{
    struct db_pool *pool = context;
    struct db db = {.url = pool->options.url,
                    .mode = pool->options.mode,
                    .statement_timeout_ms = STATEMENT_TIMEOUT_MS};
    int64_t timed_out_ms = 0;
    struct db_job *job;
    while ((job = await_job(pool, &db))) {
        connect_for(job, &db, &timed_out_ms);
        log_set_trace(job->trace);
        job->run(job, &db);
        log_set_trace(NULL);
        db_rollback(&db);

        pthread_mutex_lock(&pool->lock);
        enqueue(&pool->finished, job);
        pthread_mutex_unlock(&pool->lock);
        uv_async_send(&pool->wake_loop);
    }
    db_close(&db);
    return NULL;
}

static void hand_back(uv_async_t *handle)
{
    struct db_pool *pool = handle->data;
    pthread_mutex_lock(&pool->lock);
    struct job_queue finished = pool->finished;
    pool->finished = (struct job_queue){0};
    pthread_mutex_unlock(&pool->lock);

    struct db_job *job;
    while ((job = dequeue(&finished))) {
        job->done(job);
    }
}

struct db_pool *db_pool_start(struct uv_loop_s *loop, struct db_pool_options options)
{
    struct db_pool *pool = must_calloc(sizeof *pool + (size_t)options.threads * sizeof(pthread_t));
    pool->options = options;
    LIST_INSERT_HEAD(&pools, pool, siblings);
    pool->wake_loop.data = pool;
    uv_async_init(loop, &pool->wake_loop, hand_back);
    pthread_mutex_init(&pool->lock, NULL);
    for (int i = 0; i < options.threads; i++) {
        if (pthread_create(&pool->threads[i], NULL, work, pool) != 0) {
            abort();
        }
    }
    return pool;
}

bool db_pool_submit(struct db_pool *pool, struct db_job *job)
{
    job->queued_ms = clock_monotonic_ms();
    pthread_mutex_lock(&pool->lock);
    bool accepted = !pool->stopping && pool->waiting.count < pool->options.max_waiting;
    if (accepted) {
        enqueue(&pool->waiting, job);
        wake_one(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return accepted;
}

static void free_pool(uv_handle_t *handle)
{
    free(handle->data);
}

void db_pool_stop(struct db_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    while (!LIST_EMPTY(&pool->sleepers)) {
        wake_one(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->options.threads; i++) {
        pthread_join(pool->threads[i], NULL);
    }
    hand_back(&pool->wake_loop);
    LIST_REMOVE(pool, siblings);
    uv_close((uv_handle_t *)&pool->wake_loop, free_pool);
}

void db_pool_write_metrics(struct buf *out)
{
    metrics_declare(out, "mcp_queue_depth", "gauge", "Work that is waiting for a thread.");
    struct db_pool *pool;
    LIST_FOREACH (pool, &pools, siblings) {
        pthread_mutex_lock(&pool->lock);
        int waiting = pool->waiting.count;
        pthread_mutex_unlock(&pool->lock);
        buf_printf(out, "mcp_queue_depth{queue=\"%s\"} %d\n", pool->options.name, waiting);
    }
}
