/* The reports that tools and the console share. Each is an object whose lists have `wanted` entries
 * at most. */
#pragma once

#include "analytics/scan.h"

/* {views, visits, pages: [{path, views, entries, exits}]}, and with `by_day` days: [{day, views,
 * visits}] */
struct json *report_pages(const struct period *period, size_t wanted, bool by_day);
/* {journeys: [{pages, visits}]}: how visits begin, or go on from their first view of `path`. */
struct json *report_journeys(const struct period *period, struct str path, size_t wanted);
/* {total_visitors, countries: [{country, visits}], visitors: [{visitor, views, visits, country,
 * last_visit}]} */
struct json *report_visitors(const struct period *period, size_t wanted);
/* {total_visits, visits: [{started_at, ended_at, views, pages: [{path, at}]}]}, newest first. */
struct json *report_activity(const struct period *period, uint64_t visitor, size_t wanted);
/* {made_by, searches: [{query, times, last_at}]}: one person's, or with nil everyone's. */
struct json *report_failed_searches(const struct period *period, size_t wanted,
                                    struct uuid only_of);
/* {visits, goals: [...], funnels: [...]}; with a name, that one alone. */
struct json *report_goals(const struct period *period, struct str name);

/* False unless it is 16 hex digits. */
bool visitor_parse(struct str text, uint64_t *visitor);
