/* The roles that an [issuer] or a [directory] gave go about an hour after its section. */
#pragma once

#include "base/config.h"
#include "jobs/jobs.h"

/* Tells Postgres which of them the file has. For the loop. */
void role_sources_tell(const struct config *config);

extern const struct job_kind role_sources_job;
