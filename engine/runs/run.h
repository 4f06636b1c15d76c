/* A run under way, on its job's thread. Private to this folder. */
#pragma once

#include "gate/invoke.h"
#include "pages/path.h"
#include "runs/bridge.h"
#include "runs/runs.h"

/* As Postgres had it when it was last loaded. */
struct run {
    struct db *db;
    struct uuid id;
    struct uuid workspace;
    struct str kind;
    const char *initiator;
    const struct json *orders;
    struct subtree under;
    struct str events;
    struct str counts;
    int64_t steps;
    int64_t tokens;
    int64_t failures;
    struct uuid approval;
    bool may_use_model;
    bool is_analysis;
    bool awaits_nginx; /* nothing says whether its endpoint is still there */
    struct wire_authority authority;
    struct wire_endpoint endpoint; /* pinned to the workspace, with only what the model may call */
};

/* False if it is over. One that has lost its authority is ended here. */
bool run_load(struct db *db, struct uuid id, struct run *run);
/* `error` is NULL for a run that has completed. */
void run_end(const struct run *run, const char *error, const char *note);
void run_note(const struct run *run, const char *note);
/* Begins a transaction that holds the run. False, with none begun, if the run is over. */
bool run_hold(const struct run *run);
/* What a job returns to go on after a while. */
enum job_outcome run_later(const struct run *run, int64_t delay_s);

/* One gated call. Fill in the invocation's tool, arguments and hooks, and its arena. */
struct step {
    struct invocation invocation;
    struct errand errand;
    struct wire_endpoint endpoint;
};

struct caller run_caller(const struct run *run);
/* False if the engine is stopping or Postgres is down: try again later. */
bool step_take(struct step *step, const struct run *run);

/* Each does a part of the run. */
enum job_outcome analysis_run(struct run *run);
enum job_outcome model_use_begin(struct run *run);
enum job_outcome turn_take(struct run *run);
enum job_outcome tool_call_make(struct run *run, int64_t message_id, struct str tool_call);

/* The run's own value of a cap, if that is lower. */
int64_t run_cap(const struct run *run, const char *name, int64_t most);
/* Stops at a cap, or at the provider's failure. An analysis has its findings all the same. */
void run_give_up(const struct run *run, const char *error, const char *note);

void analysis_start(struct arena *arena);
void steps_start(struct arena *arena);
