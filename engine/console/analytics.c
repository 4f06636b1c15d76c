/* A site's reports, and its goals. */
#include "analytics/goals.h"
#include "analytics/reports.h"
#include "base/embed.h"
#include "console/chart.h"
#include "console/page.h"
#include "console/routes.h"

#define USUAL_DAYS 30
#define MAX_DAYS 3650
#define ROWS 25

EMBED(console_analytics_html, "engine/console/analytics.html");

static int64_t number_of(const struct json *object, const char *key)
{
    return json_int_or(json_get(object, key), 0);
}

static int64_t most_of(const struct json *list, const char *key)
{
    int64_t most = 0;
    JSON_EACH (entry, list) {
        most = number_of(entry, key) > most ? number_of(entry, key) : most;
    }
    return most;
}

static void add_lengths(struct arena *arena, const struct json *list, const char *key)
{
    int64_t most = most_of(list, key);
    JSON_EACH (entry, list) {
        json_put_int(arena, entry, "length", chart_height(number_of(entry, key), most));
    }
}

static struct json *overview(struct web_call *call, const struct period *period)
{
    struct arena *arena = call->arena;
    struct json *report = report_pages(period, ROWS, true);
    const struct json *days = json_get(report, "days");
    int64_t most = most_of(days, "views");
    int64_t x = 0;
    JSON_EACH (day, days) {
        json_put_int(arena, day, "x", x + 1);
        json_put_int(arena, day, "height", chart_height(number_of(day, "views"), most));
        json_put_int(arena, day, "visits_height", chart_height(number_of(day, "visits"), most));
        x += CHART_BAR_PITCH;
    }
    json_put_int(arena, report, "most", most);
    json_put_int(arena, report, "width", x);
    add_lengths(arena, json_get(report, "pages"), "views");
    return report;
}

static struct json *journeys(struct web_call *call, const struct period *period)
{
    struct json *report = report_journeys(period, page_text(call, "path"), ROWS);
    add_lengths(call->arena, json_get(report, "journeys"), "visits");
    return report;
}

static struct json *visitors(struct web_call *call, const struct period *period)
{
    struct json *report = report_visitors(period, ROWS);
    add_lengths(call->arena, json_get(report, "countries"), "visits");
    return report;
}

static struct json *activity(struct web_call *call, const struct period *period)
{
    uint64_t visitor;
    return visitor_parse(page_text(call, "visitor"), &visitor)
               ? report_activity(period, visitor, ROWS)
               : period_report(period);
}

static struct json *searches(struct web_call *call, const struct period *period)
{
    struct json *report = report_failed_searches(period, ROWS, UUID_NIL);
    add_lengths(call->arena, json_get(report, "searches"), "times");
    return report;
}

static struct json *goals(struct web_call *call, const struct period *period)
{
    struct json *report = report_goals(period, STR_NONE);
    JSON_EACH (funnel, json_get(report, "funnels")) {
        add_lengths(call->arena, json_get(funnel, "steps"), "visits");
    }
    return report;
}

static const struct {
    const char *name;
    const char *label; /* NULL unless it has a link of its own */
    struct json *(*make)(struct web_call *call, const struct period *period);
} reports[] = {
    {"overview", "Pages", overview},    {"paths", "Journeys", journeys},
    {"audience", "Visitors", visitors}, {"activity", NULL, activity},
    {"conversions", "Goals", goals},    {"gaps", "Failed searches", searches},
};

static void show(struct web_call *call)
{
    struct arena *arena = call->arena;
    bool is_goals = str_starts(str_from(call->route->path), "analytics/");
    struct str asked = is_goals ? STR("conversions") : page_text(call, "report");
    size_t chosen = 0;
    struct json *data = page_data(call);
    struct json *links = json_put(data, "reports", json_new(arena, JSON_ARRAY));
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        chosen = str_is(asked, reports[i].name) ? i : chosen;
    }
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        if (reports[i].label) {
            struct json *link = json_push(links, page_data(call));
            json_put_text(arena, link, "name", str_from(reports[i].name));
            json_put_text(arena, link, "label", str_from(reports[i].label));
            json_put_bool(arena, link, "is_current", i == chosen);
        }
    }
    int64_t days;
    if (!str_to_int(page_text(call, "days"), &days) || days < 1 || days > MAX_DAYS) {
        days = USUAL_DAYS;
    }
    struct period period = period_of(call->db, call->workspace.id, days);
    json_put_int(arena, data, "period", days);
    json_put_text(arena, data, "report", str_from(reports[chosen].name));
    json_put(data, reports[chosen].name, reports[chosen].make(call, &period));
    page_show(call, "Analytics", console_analytics_html, data);
}

void analytics_show(struct web_call *call)
{
    web_continue(call, WEB_LANE_REPORTS, show);
}

void analytics_add_goal(struct web_call *call)
{
    page_begin(call);
    page_finish(call, goal_add(call->db, call->workspace.id, page_text(call, "name"),
                               page_text(call, "path"))
                          .message);
}

void analytics_add_funnel(struct web_call *call)
{
    struct json *steps = page_lines(call, "steps");
    page_begin(call);
    page_finish(call,
                funnel_add(call->db, call->workspace.id, page_text(call, "funnel"), steps).message);
}

void analytics_remove_goal(struct web_call *call)
{
    page_begin(call);
    page_finish(call, goal_remove(call->db, call->workspace.id, page_text(call, "goal")).message);
}
