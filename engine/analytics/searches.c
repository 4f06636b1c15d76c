#include "accounts/records.h"
#include "analytics/reports.h"
#include "base/embed.h"

EMBED(failed_searches_sql, "engine/analytics/failed_searches.sql");

struct json *report_failed_searches(const struct period *period, size_t wanted, struct uuid only_of)
{
    static const struct field fields[] = {
        {"query", FIELD_TEXT}, {"times", FIELD_INT}, {"last_at", FIELD_TIME}, {0}};
    struct db_rows rows = db_query(period->db, failed_searches_sql, db_uuid(period->workspace),
                                   db_time(period->first_day * 86400 * 1000000),
                                   db_int((int64_t)wanted), db_uuid(only_of));
    struct json *report = period_report(period);
    json_put_text(period->db->arena, report, "made_by",
                  uuid_is_nil(only_of) ? STR("everyone") : STR("this user"));
    json_put(report, "searches", records_from(period->db->arena, rows, fields));
    return report;
}
