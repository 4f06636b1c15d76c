/* When an issuer's role lines change, those who hold a role by it need no new token. */
#pragma once

#include "jobs/jobs.h"

extern const struct job_kind issuer_roles_job;
