/* Who reads most, and what one of them read. */
#include "analytics/reports.h"
#include "analytics/slots.h"
#include "analytics/views.h"
#include "base/when.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#define VISITOR_DIGITS 16
#define COUNTRIES 20
#define LOOK_AHEAD 16
#define PAGES_SHOWN 50
/* Nodes store their views a little out of order. */
#define DISORDER_S 60

struct visit {
    uint64_t visitor;
    union {
        uint32_t views;
        uint32_t earlier; /* once they are counted: the visitor's visit before, plus one */
    };
    uint16_t day;
    uint16_t country;
};

bool visitor_parse(struct str text, uint64_t *visitor)
{
    char digits[VISITOR_DIGITS + 1] = "";
    for (size_t i = 0; i < text.len; i++) {
        if (i == VISITOR_DIGITS || !isxdigit((unsigned char)text.ptr[i])) {
            return false;
        }
        digits[i] = text.ptr[i];
    }
    *visitor = strtoull(digits, NULL, 16);
    return text.len == VISITOR_DIGITS;
}

static uint16_t country_of(const struct scan *scan, uint32_t visit)
{
    const char *code = scan->countries + (size_t)2 * (visit - scan->first_visit);
    return (uint16_t)((uint8_t)code[0] << 8 | (uint8_t)code[1]);
}

static struct str country_text(struct arena *arena, uint64_t country)
{
    return country ? arena_printf(arena, "%c%c", (char)(country >> 8), (char)country) : STR_NONE;
}

static struct visit *read_visits(const struct period *period)
{
    struct visit *visits =
        bulk_array(period->db->arena, period->visits + LOOK_AHEAD, sizeof *visits);
    for (struct scan scan = scan_start(period, SCAN_VISITS | SCAN_VISITORS); scan_next(&scan);) {
        for (uint32_t visit = scan.first_visit; visit < scan.end_visit; visit++) {
            visits[visit].visitor = scan_visitor(&scan, visit);
            visits[visit].day = (uint16_t)scan.day;
            visits[visit].country = country_of(&scan, visit);
        }
        for (size_t i = 0; i < scan.views; i++) {
            uint32_t visit = scan_visit(&scan, i);
            if (visit < period->visits) {
                visits[visit].views++;
            }
        }
    }
    return visits;
}

static struct json *list_countries(struct arena *arena, const struct slots *countries)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    struct ranking best = slots_rank(arena, countries, COUNTRIES);
    for (const struct slot *country = best.items; country < best.items + best.count; country++) {
        struct json *entry = json_push(list, json_new(arena, JSON_OBJECT));
        json_put_text(arena, entry, "country", country_text(arena, country->key));
        json_put_int(arena, entry, "visits", country->count);
    }
    return list;
}

/* Follows a visitor's visits back from the last, each of which holds the one before. */
static struct json *visitor_entry(const struct period *period, const struct visit *visits,
                                  const struct slot *visitor)
{
    struct arena *arena = period->db->arena;
    int64_t count = 0;
    for (uint32_t link = visitor->note; link; link = visits[link - 1].earlier) {
        count++;
    }
    const struct visit *last = &visits[visitor->note - 1];
    struct json *entry = json_new(arena, JSON_OBJECT);
    json_put_text(arena, entry, "visitor", arena_printf(arena, "%016" PRIx64, visitor->key));
    json_put_int(arena, entry, "views", visitor->count);
    json_put_int(arena, entry, "visits", count);
    json_put_text(arena, entry, "country", country_text(arena, last->country));
    json_put_text(arena, entry, "last_visit", period_date(period, last->day));
    return entry;
}

struct json *report_visitors(const struct period *period, size_t wanted)
{
    struct arena *arena = period->db->arena;
    struct visit *visits = read_visits(period);
    struct slots visitors = slots_new(arena, period->visits);
    struct slots countries = {bulk_array(arena, UINT16_MAX + 1, sizeof(struct slot)),
                              UINT16_MAX + 1, 0};
    for (uint32_t i = 0; i < period->visits; i++) {
        __builtin_prefetch(slots_home(&visitors, visits[i + LOOK_AHEAD].visitor));
        struct slot *visitor = slots_at(&visitors, visits[i].visitor);
        visitor->count += visits[i].views;
        visits[i].earlier = visitor->note;
        visitor->note = i + 1;
        countries.items[visits[i].country].key = visits[i].country;
        countries.items[visits[i].country].count += visits[i].country != 0;
    }
    struct ranking best = slots_rank(arena, &visitors, wanted);
    struct json *report = period_report(period);
    json_put_int(arena, report, "total_visitors", (int64_t)best.total);
    json_put(report, "countries", list_countries(arena, &countries));
    struct json *list = json_put(report, "visitors", json_new(arena, JSON_ARRAY));
    for (size_t i = 0; i < best.count; i++) {
        json_push(list, visitor_entry(period, visits, &best.items[i]));
    }
    return report;
}

/* One of a visitor's visits. */
struct trail {
    uint32_t visit;
    int64_t from_view; /* where its block begins */
    uint16_t country;
    int64_t views;
    uint32_t first_s;
    uint32_t last_s;
    struct json *pages;
};

static struct buf find_trails(const struct period *period, uint64_t visitor)
{
    struct buf trails = {.arena = period->db->arena};
    uint32_t unseen = 0;
    for (struct scan scan = scan_start(period, SCAN_VISITORS); scan_next(&scan);) {
        for (unseen = unseen > scan.first_visit ? unseen : scan.first_visit;
             unseen < scan.end_visit; unseen++) {
            if (scan_visitor(&scan, unseen) == visitor) {
                struct trail trail = {.visit = unseen,
                                      .from_view = scan.first_view,
                                      .country = country_of(&scan, unseen),
                                      .pages = json_new(trails.arena, JSON_ARRAY)};
                BUF_PUSH(&trails, trail);
            }
        }
    }
    return trails;
}

static void add_step(struct trail *trail, const struct scan *scan, size_t view,
                     struct page_names *names)
{
    struct arena *arena = names->nodes.arena;
    trail->last_s = scan_number(scan->seconds, view);
    trail->first_s = trail->views ? trail->first_s : trail->last_s;
    if (trail->views++ < PAGES_SHOWN) {
        struct json *step = json_push(trail->pages, json_new(arena, JSON_OBJECT));
        json_put(step, "path", page_names_add(names, scan_page(scan, view)));
        json_put_text(arena, step, "at", when_text(arena, trail->last_s));
    }
}

/* A visitor has one visit at a time, so only the blocks from its start to its end are read. */
static void follow_trails(const struct period *period, struct trail *trail, struct trail *end,
                          struct page_names *names)
{
    struct scan scan = scan_start(period, SCAN_PAGES | SCAN_VISITS | SCAN_SECONDS);
    scan.at_once = 1;
    scan.position = trail < end ? trail->from_view : period->end_view;
    while (scan_next(&scan)) {
        for (size_t i = 0; i < scan.views; i++) {
            uint32_t visit = scan_visit(&scan, i);
            trail += trail + 1 < end && visit == trail[1].visit;
            if (visit == trail->visit) {
                add_step(trail, &scan, i, names);
            }
        }
        if (trail->views &&
            scan_number(scan.seconds, scan.views - 1) > trail->last_s + VISIT_IDLE_S + DISORDER_S) {
            int64_t next = trail + 1 < end ? trail[1].from_view : period->end_view;
            scan.position = next > scan.position ? next : scan.position;
        }
    }
}

struct json *report_activity(const struct period *period, uint64_t visitor, size_t wanted)
{
    struct arena *arena = period->db->arena;
    struct buf found = find_trails(period, visitor);
    size_t count = BUF_COUNT(&found, struct trail);
    struct json *report = period_report(period);
    json_put_int(arena, report, "total_visits", (int64_t)count);
    struct json *list = json_put(report, "visits", json_new(arena, JSON_ARRAY));
    if (!count) {
        return report;
    }
    struct trail *end = BUF_ITEMS(&found, struct trail) + count;
    struct trail *oldest = end - (count < wanted ? count : wanted);
    struct page_names names = {.nodes.arena = arena};
    follow_trails(period, oldest, end, &names);
    while (end > oldest) {
        const struct trail *trail = --end;
        struct json *entry = json_push(list, json_new(arena, JSON_OBJECT));
        json_put_text(arena, entry, "started_at", when_text(arena, trail->first_s));
        json_put_text(arena, entry, "ended_at", when_text(arena, trail->last_s));
        json_put_text(arena, entry, "country", country_text(arena, trail->country));
        json_put_int(arena, entry, "views", trail->views);
        json_put(entry, "pages", trail->pages);
    }
    page_names_fill(&names, period);
    return report;
}
