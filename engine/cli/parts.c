#include "cli/parts.h"

#include "added/added.h"
#include "analytics/views.h"
#include "base/log.h"
#include "base/turn.h"
#include "cli/endpoints.h"
#include "cli/janitor.h"
#include "cli/metrics.h"
#include "cli/processes.h"
#include "cli/role_sources.h"
#include "cli/surfaces.h"
#include "console/console.h"
#include "db/migrate.h"
#include "files/call.h"
#include "gate/invoke.h"
#include "gate/lease.h"
#include "gate/role.h"
#include "gate/token.h"
#include "identity/recheck.h"
#include "issuers/remap.h"
#include "issuers/verify.h"
#include "jobs/presence.h"
#include "ledger/retention.h"
#include "mcp/mcp.h"
#include "net/transfer.h"
#include "oauth/oauth.h"
#include "purge/purge.h"
#include "purge/scrub.h"
#include "runs/agents.h"
#include "runs/runs.h"
#include "scim/directory.h"
#include "search/search.h"
#include "semantic/fill.h"
#include "semantic/meaning.h"
#include "site/site.h"
#include "skills/remote.h"
#include "sources/sync.h"
#include "sqltools/sqltools.h"
#include "tools/catalogue.h"
#include "tools/sources/outing.h"
#include "upstream/identity.h"
#include "upstream/upstream.h"
#include "web/web.h"
#include "webhooks/courier.h"
#include "webhooks/outbox.h"

#include <unistd.h>
#include <uv.h>

static const struct job_kind *const job_kinds[] = {
    &upkeep_job,
    &sync_job,
    &sync_schedule_job,
    &recheck_job,
    &recheck_issuer_job,
    &overdue_job,
    &search_job,
    &catalogue_index_job,
    &catalogue_files_job,
    &expiry_job,
    &run_job,
    &run_expiry_job,
    &agent_job,
    &scrub_job,
    &retention_job,
    &directory_job,
    &issuer_roles_job,
    &role_sources_job,
    &embed_job,
    &embed_plan_job,
    &views_retention_job,
    &outbox_upkeep_job,
    &outbox_removal_job,
    NULL,
};

static const struct added_provider *const providers[] = {
    &sql_provider,
    &upstream_provider,
    NULL,
};

static struct db_pipeline *reads;
static struct db_pipeline *upkeep;
static const char *unchecked_url; /* of a database whose schema has yet to be seen */

/* A database that is down is no reason not to start: the engine answers 503 until it is back. */
bool parts_check_database(struct arena *arena, const char *url)
{
    struct db db = {.url = url};
    const char *problem = db_use(&db, arena) ? db_check_schema(&db) : NULL;
    if (problem) {
        log_error("%s", problem);
    } else {
        caller_key_load(&db);
        ledger_prepare(&db);
    }
    unchecked_url = db.connection ? NULL : url;
    db_close(&db);
    return !problem;
}

/* No token is looked up before this, so there is nothing to finish. */
static void check_database_late(struct db_pipeline *connected)
{
    (void)connected;
    struct arena *arena = arena_new();
    if (unchecked_url && !parts_check_database(arena, unchecked_url)) {
        _exit(1);
    }
    arena_free(arena);
}

bool parts_start(uv_loop_t *loop, struct arena *arena, const struct config *config)
{
    turn_start(loop);
    transfers_start(loop);
    processes_share_metrics(loop, metrics_write_all);
    reads =
        db_pipeline_start(loop, (struct db_pipeline_options){.name = "reads",
                                                             .url = config->database_url,
                                                             .mode = DB_READ_ONLY,
                                                             .on_connect = check_database_late});
    upkeep = lease_start(loop, config->database_url);
    presence_start(loop, upkeep);
    role_sources_tell(config);
    ledger_start(loop, config->database_url);
    token_start(reads, upkeep);
    verify_start(loop);
    access_start(reads);
    role_start(reads);
    meter_start(reads);
    meaning_start(reads, upkeep);
    remote_start(upkeep);
    invoke_start(loop, config);
    outings_start(loop, config->database_url);
    runs_start(loop, config->database_url, upkeep);
    sqltools_start(reads);
    files_start(loop, config, reads);
    mcp_start(loop, reads);
    oauth_start(loop, config);
    console_start(loop, config);
    readers_start(config, reads, upkeep);
    site_pages_start(loop, config);
    views_start(loop, config->database_url);
    courier_start(loop, config->database_url);
    jobs_start(loop, config->database_url, job_kinds);
    bool has_tools = registry_load(arena, tool_catalogue, reads);
    added_start(loop, providers);
    return has_tools;
}

static void on_endpoints(const struct link_endpoint *endpoint)
{
    endpoints_take(upkeep, endpoint);
}

void parts_listen(uv_loop_t *loop)
{
    link_listen(loop, (struct link_handlers){.on_endpoints = on_endpoints,
                                             .on_ack = lease_acknowledge,
                                             .on_lookup = token_look_up,
                                             .on_verify = verify_for_worker,
                                             .on_access = role_look_up,
                                             .on_reader = reader_look_up,
                                             .on_views = views_take,
                                             .on_request = surfaces_serve,
                                             .write_metrics = processes_write_metrics});
}

void parts_stop(void)
{
    runs_stop();
    link_close_all();
    files_stop();
    verify_stop();
    views_stop();
    jobs_stop();
    courier_stop();
    console_stop();
    web_stop();
    mcp_stop();
    outings_stop();
    added_stop();
    invoke_stop();
    db_pipeline_stop(reads);
    ledger_stop();
    presence_stop();
    lease_stop();
    transfers_stop();
    processes_stop_sharing();
    turn_stop();
}
