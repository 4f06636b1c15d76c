#include "base/clock.h"
#include "upstream/flight.h"

#include <stdlib.h>
#include <uv.h>

#define TICK_MS 100
#define TICKS_PER_REVIEW 5
#define TICKS_PER_SWEEP 100

/* These exist only while there is an upstream. */
static LIST_HEAD(, upstream) upstreams;
static uv_timer_t *timer;

static const char *check(struct arena *arena, struct section *section)
{
    const char *problem = added_check(arena, section);
    return problem ? problem
                   : channel_options_check(arena, section->name,
                                           &((struct upstream_options *)section)->channel);
}

static const struct section_key keys[] = {
    ADDED_KEYS("off"),
    CHANNEL_KEYS(struct upstream_options, channel),
    SECTION_KEY(struct upstream_options, stateless, SECTION_BOOL),
    SECTION_KEY(struct upstream_options, input_timeout, SECTION_SECONDS, .fallback = "10m"),
    {0},
};

const struct section_kind upstream_section = {.name = "upstream",
                                              .is_named = true,
                                              .size = sizeof(struct upstream_options),
                                              .keys = keys,
                                              .check = check};

/* Each process would start a child of its own, and a connection's calls may reach any. */
const char *upstreams_check_processes(struct arena *arena, const struct config *config)
{
    for (const struct upstream_options *each = config_section(config, &upstream_section, STR_NONE);
         each && config->processes > 1; each = config_next(each)) {
        if (each->channel.command.ptr && !each->stateless) {
            return arena_printf(arena,
                                "%s: [upstream %s]: with several processes, its child would miss a "
                                "connection's earlier calls. Set processes = 1 under [engine], or "
                                "reach it by url, or set stateless = on if it remembers nothing",
                                config->path, each->added.section.name.ptr)
                .ptr;
        }
    }
    return NULL;
}

static void on_tick(uv_timer_t *handle)
{
    static uint64_t ticks;
    (void)handle;
    ticks++;
    int64_t now_ms = clock_monotonic_ms();
    struct upstream *upstream;
    LIST_FOREACH (upstream, &upstreams, siblings) {
        flights_tend(upstream, now_ms);
        survey_tend(upstream, now_ms);
        if (ticks % TICKS_PER_REVIEW == 0) {
            peers_tend(upstream, now_ms);
        }
    }
    resumptions_tend(now_ms);
    if (ticks % TICKS_PER_SWEEP == 0) {
        mail_sweep();
    }
}

static void open_upstream(struct added_toolset *toolset, struct uv_loop_s *loop)
{
    if (LIST_EMPTY(&upstreams)) {
        mail_start(loop, config_now()->database_url);
        timer = must_calloc(sizeof *timer);
        uv_timer_init(loop, timer);
        uv_timer_start(timer, on_tick, 0, TICK_MS);
    }
    struct upstream *upstream = toolset->state = must_calloc(sizeof *upstream);
    upstream->toolset = toolset;
    upstream->options = (const struct upstream_options *)toolset->options;
    upstream->name = toolset->options->section.name;
    upstream->channel = channel_open(loop, upstream->name, &upstream->options->channel);
    upstream->offers = ~0U;
    upstream->house = peer_new(upstream, &(struct identity){0});
    LIST_INSERT_HEAD(&upstreams, upstream, siblings);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

/* The grants' sessions with an HTTP upstream stay in Postgres, for the next engine. */
static void close_upstream(struct added_toolset *toolset)
{
    struct upstream *upstream = toolset->state;
    flights_stop(upstream);
    survey_stop(upstream);
    feeds_detach(upstream, NULL);
    struct peer *peer;
    while ((peer = LIST_FIRST(&upstream->peers))) {
        peer_free(peer);
    }
    notes_cancel(upstream, NULL);
    peer_free(upstream->house);
    channel_close(upstream->channel);
    LIST_REMOVE(upstream, siblings);
    free(upstream);
    if (LIST_EMPTY(&upstreams)) {
        uv_close((uv_handle_t *)timer, free_handle);
        mail_stop();
    }
}

static bool is_unchanged(const struct added_options *a, const struct added_options *b)
{
    return channel_credentials_equal(&((const struct upstream_options *)a)->channel,
                                     &((const struct upstream_options *)b)->channel);
}

static const struct tool_handler handler = {.start = flight_start, .acts_outside = true};
static const char *const unlisted[] = {"resources/list",
                                       "resources/templates/list",
                                       "resources/read",
                                       "prompts/list",
                                       "prompts/get",
                                       "completion/complete",
                                       NULL};

const struct added_provider upstream_provider = {.kind = &upstream_section,
                                                 .handler = &handler,
                                                 .unlisted = unlisted,
                                                 .is_unchanged = is_unchanged,
                                                 .open = open_upstream,
                                                 .close = close_upstream};

struct upstream *upstream_of(const struct toolset *toolset)
{
    return toolset->workspace.ptr && added_of(toolset)->provider == &upstream_provider
               ? added_of(toolset)->state
               : NULL;
}

unsigned upstream_offers(const struct upstream *upstream)
{
    return upstream->offers;
}

int log_level_rank(struct str level)
{
    static const char *const levels[] = {"debug", "info",     "notice", "warning",
                                         "error", "critical", "alert",  "emergency"};
    int rank = COUNT_OF(levels) - 1;
    while (rank >= 0 && !str_is(level, levels[rank])) {
        rank--;
    }
    return rank;
}

bool log_level_admits(struct str level, const struct json *params)
{
    return level.ptr &&
           log_level_rank(json_text(json_get(params, "level"))) >= log_level_rank(level);
}
