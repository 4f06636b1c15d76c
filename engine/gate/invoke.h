/* The way of every tool call: through the gate, to its handler, into the ledger. For the loop. */
#pragma once

#include "base/config.h"
#include "db/pool.h"
#include "gate/approvals.h"
#include "gate/gate.h"
#include "gate/memo.h"
#include "gate/meter.h"

struct invocation {
    /* Set by the surface, which leaves the arena alone until done(). */
    struct arena *arena;
    struct caller caller;
    struct trace trace;
    struct str tool_name;
    const struct json *arguments; /* as sent; NULL for none */
    const atomic_bool *cancelled;
    void *context;           /* for the handler, as call->context */
    bool is_unlisted;        /* it names a tool that is in no list, which a client cannot */
    bool is_callers_choice;  /* otherwise a built-in tool's name means that tool everywhere */
    bool wants_whole;        /* see struct call */
    bool only_writes_text;   /* it uses call_write_text(), so `text` itself may be left out */
    bool is_trial;           /* only asks for the verdict: nothing runs, so nothing is recorded */
    bool waits_for_approval; /* the person has been sent to the page */
    struct str round;        /* see struct approval_query */
    void (*done)(struct invocation *invocation); /* perhaps at once */
    const struct tool *own_tool; /* from registry_read(), in place of the one of that name */
    /* Both may be NULL. They are in a write's transaction, and the second may refuse the call. */
    void (*before_write)(struct invocation *invocation, struct db *db);
    void (*before_commit)(struct invocation *invocation, struct db *db);

    /* For done(). Unless the call is unavailable, its row is committed and `call` has its answer.
     */
    bool is_unavailable;
    enum gate_verdict verdict;
    struct call call;

    int64_t started_at_us;
    int64_t started_monotonic_us;
    const char *argument_problem;
    struct ledger_row *row;
    bool has_open_row; /* one that says outcome_unknown is committed */
    bool is_booking;
    bool is_recorded;
    struct db_value values[TOOL_LOOKUP_VALUES + 1];
    struct str memo_key;
    struct memo memo;
    struct db_batch_item lookup;
    struct access_query access;
    enum approver approved_by;
    bool wants_owners_yes;
    struct approval_query *approval;
    struct meter_query *meter; /* NULL unless the gate allowed the call, and metering is on */
    bool is_unpaid;
    struct db_job job;
};

void invoke_start(struct uv_loop_s *loop, const struct config *config);
void invoke_stop(void);
void invoke(struct invocation *invocation);
