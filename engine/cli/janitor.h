/* Periodic upkeep of the database. */
#pragma once

#include "jobs/jobs.h"

extern const struct job_kind upkeep_job;
