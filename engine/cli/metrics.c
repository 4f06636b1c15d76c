#include "cli/metrics.h"

#include "base/metrics.h"
#include "db/pool.h"
#include "gate/lease.h"
#include "gate/tally.h"
#include "jobs/jobs.h"
#include "ledger/ledger.h"
#include "link/server.h"

#include <uv.h>

void metrics_write_all(struct buf *out)
{
    tally_write_metrics(out);
    ledger_write_metrics(out);
    db_pool_write_metrics(out);
    metrics_single(out, "mcp_job_failures_total", "counter", "Runs of background jobs that failed.",
                   jobs_failures());
    metrics_single(out, "mcp_lease_held", "gauge",
                   "Whether the engine holds its lease from Postgres.", lease_is_held());
    metrics_single(out, "mcp_open_requests", "gauge", "Requests and streams in the engine.",
                   (int64_t)link_open_requests());
    size_t resident = 0;
    uv_resident_set_memory(&resident);
    metrics_single(out, "mcp_engine_resident_bytes", "gauge", "The engine's resident memory.",
                   (int64_t)resident);
}
