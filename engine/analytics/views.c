#include "analytics/views.h"

#include "base/crypto.h"
#include "base/embed.h"
#include "base/log.h"
#include "db/pool.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <uv.h>

/* Long enough for every worker to have answered the same lease. */
#define GATHER_MS 150
#define RETRY_MS 1000
#define MAX_HELD_BYTES ((size_t)64 << 20)
#define MAX_SITES 65536

EMBED(views_retention_sql, "engine/analytics/views_retention.sql");

/* One workspace's views, which wait or are being stored. */
struct batch {
    struct db_job job;
    struct buf workspace;
    struct buf packed;
    struct views_receipt receipt;
    enum db_failure failure;
    LIST_ENTRY(batch) siblings;
};

static struct {
    struct uv_loop_s *loop;
    const char *url;
    struct db_pool *pool;
    uv_timer_t timer;
    LIST_HEAD(, batch) waiting;
    struct views_receipt last_receipt;
    size_t under_way;
    size_t held_bytes;
    bool is_dropping;
    bool is_stopping;
} intake;

static void submit_all(uv_timer_t *timer);

static void submit_soon(uint64_t delay_ms)
{
    if (!intake.under_way && !intake.is_stopping && !LIST_EMPTY(&intake.waiting) &&
        !uv_is_active((uv_handle_t *)&intake.timer)) {
        uv_timer_start(&intake.timer, submit_all, delay_ms, 0);
    }
}

static struct batch *waiting_for(struct str workspace)
{
    struct batch *batch;
    LIST_FOREACH (batch, &intake.waiting, siblings) {
        if (str_eq(buf_str(&batch->workspace), workspace)) {
            break;
        }
    }
    return batch;
}

static void hold(const struct wire_views *views)
{
    struct batch *batch = waiting_for(views->workspace);
    if (!batch) {
        batch = must_calloc(sizeof *batch);
        intake.last_receipt.batch++;
        batch->receipt = intake.last_receipt;
        buf_add(&batch->workspace, views->workspace);
        LIST_INSERT_HEAD(&intake.waiting, batch, siblings);
    }
    buf_add(&batch->packed, views->packed);
    intake.held_bytes += views->packed.len;
}

static void batch_free(struct batch *batch)
{
    buf_free(&batch->workspace);
    buf_free(&batch->packed);
    free(batch);
}

/* It may have committed unheard, so it keeps its receipt, and later views go behind its own. */
static void hold_again(struct batch *batch)
{
    struct batch *later = waiting_for(buf_str(&batch->workspace));
    if (later) {
        buf_add(&batch->packed, buf_str(&later->packed));
        LIST_REMOVE(later, siblings);
        batch_free(later);
    }
    LIST_INSERT_HEAD(&intake.waiting, batch, siblings);
}

static void store(struct db_job *job, struct db *db)
{
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    struct wire_views views = {buf_str(&batch->workspace), buf_str(&batch->packed)};
    if (!db->failure) {
        views_store(db, &views, batch->receipt);
    }
    batch->failure = db->failure;
    if (db->failure && db->failure != DB_UNAVAILABLE) {
        log_error("storing page views failed: %s", db->message);
    }
}

static void after_store(struct db_job *job)
{
    struct batch *batch = CONTAINER_OF(job, struct batch, job);
    bool goes_again = batch->failure == DB_UNAVAILABLE && !intake.is_stopping;
    intake.under_way--;
    arena_free(job->arena);
    if (goes_again) {
        hold_again(batch);
    } else {
        intake.held_bytes -= batch->packed.len;
        batch_free(batch);
    }
    submit_soon(goes_again ? RETRY_MS : GATHER_MS);
}

static void submit_all(uv_timer_t *timer)
{
    (void)timer;
    for (struct batch *batch; (batch = LIST_FIRST(&intake.waiting));) {
        batch->job = (struct db_job){.arena = arena_new(), .run = store, .done = after_store};
        if (!db_pool_submit(intake.pool, &batch->job)) {
            arena_free(batch->job.arena);
            return;
        }
        LIST_REMOVE(batch, siblings);
        intake.under_way++;
    }
}

void views_take(const struct wire_views *views)
{
    bool is_full = intake.held_bytes + views->packed.len > MAX_HELD_BYTES;
    if (is_full && !intake.is_dropping) {
        log_warn("dropping page views: 64 MiB of them already wait for Postgres");
    }
    intake.is_dropping = is_full;
    if (is_full) {
        return;
    }
    if (!intake.pool) {
        intake.pool = db_pool_start(intake.loop, (struct db_pool_options){.url = intake.url,
                                                                          .mode = DB_READ_WRITE,
                                                                          .threads = 1,
                                                                          .max_waiting = MAX_SITES,
                                                                          .name = "views"});
        uv_timer_init(intake.loop, &intake.timer);
        /* Workers reconnect one by one, each with what it kept while no engine ran. */
        uv_timer_start(&intake.timer, submit_all, RETRY_MS, 0);
    }
    hold(views);
    submit_soon(GATHER_MS);
}

void views_start(struct uv_loop_s *loop, const char *database_url)
{
    intake.loop = loop;
    intake.url = database_url;
    crypto_random(&intake.last_receipt.sender, sizeof intake.last_receipt.sender);
}

void views_stop(void)
{
    intake.is_stopping = true;
    if (intake.pool) {
        submit_all(NULL);
        db_pool_stop(intake.pool);
        uv_close((uv_handle_t *)&intake.timer, NULL);
    }
}

static enum job_outcome expire(struct db *db, struct str subject)
{
    (void)subject;
    return db_get_int(db_query(db, views_retention_sql, db_int(VISIT_IDLE_S)), 0, 0) ? JOB_AGAIN
                                                                                     : JOB_DONE;
}

const struct job_kind views_retention_job = {.name = "views", .run = expire, .period_s = 600};
