#include "jobs/presence.h"

#include "base/clock.h"
#include "base/config.h"
#include "base/embed.h"

#include <sys/utsname.h>
#include <uv.h>

#define TICK_MS 1000
#define REPEAT_MS 10000

EMBED(presence_merge_sql, "engine/jobs/presence_merge.sql");
EMBED(presence_store_sql, "engine/jobs/presence_store.sql");

static SLIST_HEAD(, presence) all;
static struct db_pipeline *pipeline;
static struct utsname machine;
static uv_timer_t timer;

static void retry(struct presence *presence, bool was_news)
{
    presence->is_news |= was_news;
    presence->due_ms = 0;
}

static void on_news_stored(void *context, enum db_failure failure, struct db_rows rows)
{
    (void)rows;
    if (failure) {
        retry(context, true);
    }
}

static void send_things(struct arena *arena, struct presence *presence, const char *sql,
                        struct str things)
{
    bool is_news = presence->is_news;
    const struct db_value values[] = {
        db_text(str_from(presence->kind)),
        db_text(arena_printf(arena, "%s %s", machine.nodename, config_now()->socket)),
        db_text(things), db_bool(is_news)};
    presence->is_news = false;
    presence->due_ms = clock_monotonic_ms() + REPEAT_MS;
    if (!db_pipeline_send(pipeline, sql, values, COUNT_OF(values), is_news ? on_news_stored : NULL,
                          presence)) {
        retry(presence, is_news);
    }
}

static void store(struct presence *presence)
{
    struct arena *arena = arena_new();
    const struct json *part = presence->gather ? presence->gather(arena) : NULL;
    if (part) {
        send_things(arena, presence, presence_merge_sql, json_to_text(arena, part));
    } else if (!presence->gather) {
        send_things(arena, presence, presence_store_sql, buf_str(&presence->things));
    }
    arena_free(arena);
}

void presence_tell(struct presence *presence, const struct json *things)
{
    if (!presence->is_listed) {
        presence->is_listed = true;
        SLIST_INSERT_HEAD(&all, presence, siblings);
    }
    if (things) {
        presence->things.len = 0;
        json_write(&presence->things, things);
    }
    presence->is_news = true;
    store(presence);
}

static void on_timer(uv_timer_t *handle)
{
    (void)handle;
    struct presence *presence;
    SLIST_FOREACH(presence, &all, siblings)
    {
        if (presence->gather || presence->due_ms <= clock_monotonic_ms()) {
            store(presence);
        }
    }
}

void presence_start(struct uv_loop_s *loop, struct db_pipeline *writes)
{
    pipeline = writes;
    uname(&machine);
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timer, TICK_MS, TICK_MS);
}

void presence_stop(void)
{
    uv_close((uv_handle_t *)&timer, NULL);
    struct presence *presence;
    SLIST_FOREACH(presence, &all, siblings)
    {
        buf_free(&presence->things);
    }
}
