#include "cli/janitor.h"

#include "base/embed.h"
#include "base/log.h"
#include "db/pool.h"
#include "ledger/ledger.h"
#include "oauth/oauth.h"

#include <uv.h>

#define INTERVAL_MS 600000
#define RETRY_MS 2000

EMBED(janitor_sql, "engine/cli/janitor.sql");

static struct db_pool *pool;
static uv_timer_t timer;
static struct db_job job;
static bool has_failed;

static void sweep(struct db_job *running, struct db *db)
{
    (void)running;
    ledger_prepare(db);
    db_script(db, janitor_sql);
    oauth_sweep(db);
    if (db->failure && !has_failed) {
        log_warn("upkeep failed and will be tried again: %s", db->message);
    }
    has_failed = db->failure != DB_OK;
    db_close(db);
}

static void on_timer(uv_timer_t *handle);

static void after_sweep(struct db_job *finished)
{
    arena_free(finished->arena);
    uv_timer_start(&timer, on_timer, has_failed ? RETRY_MS : INTERVAL_MS, 0);
}

static void on_timer(uv_timer_t *handle)
{
    (void)handle;
    job = (struct db_job){.arena = arena_new(), .run = sweep, .done = after_sweep};
    db_pool_submit(pool, &job);
}

void janitor_start(struct uv_loop_s *loop, const char *database_url)
{
    pool = db_pool_start(loop, (struct db_pool_options){database_url, DB_READ_WRITE, 1, 1});
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timer, 0, 0);
}

void janitor_stop(void)
{
    db_pool_stop(pool);
    uv_close((uv_handle_t *)&timer, NULL);
}
