/* Background runs, as tools and the console see them. */
#pragma once

#include "gate/tool.h"
#include "jobs/jobs.h"

/* A run is kept at least this long. */
#define RUN_DAYS 30

struct db_pipeline;

extern const struct toolset runs_toolset;
extern const struct job_kind run_job, run_expiry_job;

void runs_start(struct uv_loop_s *loop, const char *database_url, struct db_pipeline *writes);
/* First of all the parts: it turns the loop until the steps under way have ended. */
void runs_stop(void);

/* Starts a run with the call's arguments and authority, and answers the call. */
void run_begin(struct call *call, struct db *db, struct str kind);
/* No step of it commits once this has. False if it had ended already. */
bool run_cancel(struct db *db, struct uuid workspace, struct uuid id);

/* In no list: it cancels a run that the same connection started. */
const struct tool *run_cancel_own_tool(void);

struct run_filter {
    struct uuid workspace;
    struct uuid id; /* nil for all */
    struct str status;
    int64_t before_us; /* with before_id, the run to start below; 0 for none */
    struct uuid before_id;
    int64_t limit;
};

/* False if the position is neither empty nor one of run_list(). */
bool run_filter_after(struct run_filter *filter, struct str position);
/* A run's `position` is what a cursor or a pager holds. Newest first. */
struct json *run_list(struct db *db, const struct run_filter *filter);
/* Moves a record's position out of it. */
struct str run_take_position(struct json *record);
/*
 * {instructions, summary, counts}. Only its own person or an owner gets the first, or the summary
 * of a run that was told of events or failed searches, which come from the ledger.
 */
struct json *run_report(struct db *db, struct uuid id, struct uuid reader, bool is_owner);
/* {path, change} of each page that it changed. */
struct json *run_changes(struct db *db, struct uuid id, int64_t limit);
/* Rows of a number and the finding as JSON. `kind` may be absent. Failed searches are for the same
 * readers. */
struct db_rows run_findings(struct db *db, struct uuid id, struct uuid reader, bool is_owner,
                            struct str kind, int64_t after, int64_t limit);
