/* Whether Postgres has a connection for every thread that may want one at the same time. */
#include "base/embed.h"
#include "cli/doctor.h"
#include "issuers/issuer.h"
#include "runs/chat.h"
#include "sqltools/sqltools.h"
#include "upstream/upstream.h"

/* As in the table of docs/operations.md. */
#define ALWAYS 29
#define FOR_SHARES 12
#define FOR_CHAT 2
#define FOR_EACH_ISSUER 6
#define FOR_COMMANDS 2

EMBED(doctor_capacity_sql, "engine/cli/doctor_capacity.sql");

static int count_of(const struct config *config, const struct section_kind *kind)
{
    int count = 0;
    for (const void *each = config_section(config, kind, STR_NONE); each;
         each = config_next(each)) {
        count++;
    }
    return count;
}

static int peak_of_a_process(const struct config *config, bool has_shares)
{
    bool has_upstream = count_of(config, &upstream_section);
    bool has_added = has_upstream || count_of(config, &sql_section);
    return ALWAYS + 2 * config->workers + has_added + has_upstream + FOR_SHARES * has_shares +
           FOR_CHAT * count_of(config, &chat_section) +
           FOR_EACH_ISSUER * count_of(config, &issuer_section);
}

struct finding doctor_capacity(struct exam *exam)
{
    const struct config *config = &exam->cli->config;
    struct db *db = exam->cli->db;
    db_use(db, exam->arena);
    struct db_rows row = db_select(db, doctor_capacity_sql);
    if (!row.count) {
        return SKIP(SAY(exam, "Postgres: %s", db->message));
    }
    long long allowed = db_get_int(row, 0, 0);
    long long running = db_get_int(row, 0, 1);
    long long processes = running > config->processes ? running : config->processes;
    int peak = peak_of_a_process(config, db_get_bool(row, 0, 2));
    long long needed = processes * peak + FOR_COMMANDS;
    const char *sum = SAY(exam,
                          "Postgres allows %lld connections, and a peak takes %lld: %lld x %d for "
                          "the engine's processes, and %d for a command",
                          allowed, needed, processes, peak, FOR_COMMANDS);
    return needed <= allowed
               ? PASS(sum)
               : FAIL(sum, SAY(exam,
                               "raise Postgres's max_connections, or the role's or database's "
                               "CONNECTION LIMIT, by %lld; or lower `processes` or `workers` under "
                               "[engine]",
                               needed - allowed));
}
