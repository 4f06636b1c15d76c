#include "cli/janitor.h"

#include "accounts/grant.h"
#include "base/embed.h"
#include "ledger/ledger.h"
#include "oauth/oauth.h"

EMBED(janitor_sql, "engine/cli/janitor.sql");

static enum job_outcome sweep(struct db *db, struct str subject)
{
    (void)subject;
    ledger_prepare(db);
    grants_end_lapsed(db, UUID_NIL);
    db_script(db, janitor_sql);
    oauth_sweep(db);
    return JOB_DONE;
}

const struct job_kind upkeep_job = {.name = "upkeep", .run = sweep, .period_s = 600};
