/* Drops the days of the ledger that are older than the setting ledger_days. */
#pragma once

#include "jobs/jobs.h"

extern const struct job_kind retention_job;
