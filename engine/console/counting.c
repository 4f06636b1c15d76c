#include "console/counting.h"

#include "base/log.h"
#include "web/web.h"

#include <uv.h>

#define INTERVAL_MS 3000

static uv_timer_t timer;
static struct db_job job;

static void count(struct db_job *running, struct db *db)
{
    static bool was_rejected;
    (void)running;
    db_script(db, "SET LOCAL statement_timeout = 0; SET LOCAL synchronous_commit = off; "
                  "SELECT count_ledger()");
    if (db->failure == DB_REJECTED && !was_rejected) {
        log_warn("counting the ledger failed and will be tried again: %s", db->message);
    }
    was_rejected = db->failure == DB_REJECTED;
}

static void after_count(struct db_job *finished)
{
    arena_free(finished->arena);
    finished->arena = NULL;
}

static void on_timer(uv_timer_t *handle)
{
    (void)handle;
    if (job.arena) {
        return;
    }
    job = (struct db_job){.arena = arena_new(), .run = count, .done = after_count};
    if (!web_submit(WEB_LANE_REPORTS, &job)) {
        after_count(&job);
    }
}

void counting_start(struct uv_loop_s *loop)
{
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timer, INTERVAL_MS, INTERVAL_MS);
}

void counting_stop(void)
{
    uv_close((uv_handle_t *)&timer, NULL);
}
