#include "analytics/goals.h"
#include "analytics/reports.h"
#include "gate/listing.h"

/* A ranking is made afresh for each call, and goes no deeper than this. */
#define MAX_SKIPPED 5000

struct asking {
    struct period period;
    int64_t skipped;
    size_t wanted;
};

static bool read_asking(struct call *call, struct db *db, struct asking *asking)
{
    if (!listing_number(call, &asking->skipped, NULL)) {
        return false;
    }
    if (asking->skipped > MAX_SKIPPED) {
        call_refuse(call, "invalid_arguments",
                    "A list goes no further than 5,000 entries. Ask about fewer days.");
        return false;
    }
    asking->period = period_of(db, call->workspace.id, call_int(call, "days"));
    asking->wanted = (size_t)(asking->skipped + listing_rows_wanted(call));
    return true;
}

static void return_list(struct call *call, const struct asking *asking, const struct json *report,
                        const char *key)
{
    struct listing listing = listing_start(call, key);
    JSON_EACH (member, report) {
        if (!str_is(member->key, key)) {
            listing_put(&listing, member->key.ptr, json_share(call->arena, member));
        }
    }
    int64_t place = 0;
    JSON_EACH (entry, json_get(report, key)) {
        if (++place > asking->skipped &&
            !listing_add(&listing, json_share(call->arena, entry),
                         arena_printf(call->arena, "%d", (int)place))) {
            break;
        }
    }
}

static void top_pages(struct call *call, struct db *db)
{
    struct asking asking;
    if (read_asking(call, db, &asking)) {
        return_list(call, &asking, report_pages(&asking.period, asking.wanted, false), "pages");
    }
}

static void top_visitors(struct call *call, struct db *db)
{
    struct asking asking;
    if (read_asking(call, db, &asking)) {
        return_list(call, &asking, report_visitors(&asking.period, asking.wanted), "visitors");
    }
}

static void page_journeys(struct call *call, struct db *db)
{
    struct asking asking;
    if (read_asking(call, db, &asking)) {
        return_list(call, &asking,
                    report_journeys(&asking.period, call_text(call, "path"), asking.wanted),
                    "journeys");
    }
}

static void visitor_activity(struct call *call, struct db *db)
{
    struct asking asking;
    uint64_t visitor;
    if (!visitor_parse(str_trim(call_text(call, "visitor")), &visitor)) {
        call_refuse(call, "invalid_arguments",
                    "A visitor is 16 hex digits, as get_top_visitors gives them.");
    } else if (read_asking(call, db, &asking)) {
        return_list(call, &asking, report_activity(&asking.period, visitor, asking.wanted),
                    "visits");
    }
}

/* Queries come from the ledger, which is for owners. */
static void failed_searches(struct call *call, struct db *db)
{
    struct uuid only_of = call->workspace.role == ROLE_OWNER ? UUID_NIL : call->authority->user;
    struct asking asking;
    if (read_asking(call, db, &asking)) {
        return_list(call, &asking, report_failed_searches(&asking.period, asking.wanted, only_of),
                    "searches");
    }
}

static void goal_report(struct call *call, struct db *db)
{
    struct period period = period_of(db, call->workspace.id, call_int(call, "days"));
    struct str name = call_text(call, "name");
    struct json *report = report_goals(&period, name.ptr ? str_trim(name) : name);
    if (name.ptr && !json_get(report, "goals")->count && !json_get(report, "funnels")->count) {
        call_refuse(call, "not_found",
                    "No goal or funnel has that name. Leave it out to list them.");
        return;
    }
    struct json *result = call_return_untrusted_json(call);
    JSON_EACH (member, report) {
        json_push(result, json_share(call->arena, member));
    }
}

static void conclude(struct call *call, struct goal_problem problem, const char *outcome)
{
    if (problem.error) {
        call_refuse(call, problem.error, "%s", problem.message);
        return;
    }
    struct json *result = call_return_untrusted_json(call);
    json_put_text(call->arena, result, "name", str_trim(call_text(call, "name")));
    json_put_bool(call->arena, result, outcome, true);
}

static void add_goal(struct call *call, struct db *db)
{
    conclude(call,
             goal_add(db, call->workspace.id, call_text(call, "name"), call_text(call, "path")),
             "created");
}

static void add_funnel(struct call *call, struct db *db)
{
    conclude(call,
             funnel_add(db, call->workspace.id, call_text(call, "name"),
                        json_get(call->arguments, "goals")),
             "created");
}

static void remove_goal(struct call *call, struct db *db)
{
    conclude(call, goal_remove(db, call->workspace.id, call_text(call, "name")), "deleted");
}

TOOL(analytics, get_top_pages, .run = top_pages);
TOOL(analytics, get_top_visitors, .run = top_visitors);
TOOL(analytics, get_page_journeys, .run = page_journeys);
TOOL(analytics, get_visitor_activity, .run = visitor_activity);
TOOL(analytics, get_failed_searches, .run = failed_searches);
TOOL(analytics, get_goal_report, .run = goal_report);
TOOL(analytics, create_goal, .run = add_goal);
TOOL(analytics, create_funnel, .run = add_funnel);
TOOL(analytics, delete_goal, .run = remove_goal);

static const struct tool_handler *const tools[] = {
    &get_top_pages_tool,       &get_top_visitors_tool,
    &get_page_journeys_tool,   &get_visitor_activity_tool,
    &get_failed_searches_tool, &get_goal_report_tool,
    &create_goal_tool,         &create_funnel_tool,
    &delete_goal_tool,         NULL,
};

const struct toolset analytics_toolset = {.name = "analytics", .tools = tools};
