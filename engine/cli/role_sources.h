/* The roles that an [issuer] or a [directory] gave go about an hour after its section. */
#pragma once

#include "base/config.h"
#include "jobs/jobs.h"

/* Tells Postgres which of them the file has. For the loop. */
void role_sources_tell(const struct config *config);
/*
 * NULL, or why a new file is refused: a mistyped workspace would take people's roles, and with them
 * their consents. It blocks on Postgres, but only if role lines differ from config_now()'s.
 */
const char *role_sources_check(struct arena *arena, const struct config *config);

extern const struct job_kind role_sources_job;
