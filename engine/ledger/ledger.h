/* The record of tool calls. Nothing reaches it unredacted. */
#pragma once

#include "base/crypto.h"
#include "base/json.h"
#include "base/trace.h"
#include "db/batch.h"
#include "db/db.h"
#include "ledger/quote.h"

#define LEDGER_OUTCOME_UNKNOWN "outcome_unknown"

struct uv_loop_s;
struct ledger_row;

/* Where a result is stored, for a later row with the same result. All zero if it is not shared. */
struct ledger_receipt {
    int64_t day;
    struct digest digest;
    struct ledger_quote quote;
};

/* What is deducted leaves the workspace's balance with the row, or else the row is rejected. */
struct ledger_charge {
    struct str class_name; /* absent while metering is off */
    int64_t price;
    int64_t deducted;
};

struct ledger_entry {
    int64_t at_us;
    int64_t duration_us;
    struct uuid workspace;
    struct uuid user;
    struct uuid app;
    struct uuid grant;
    struct str tool;
    const char *initiator;
    const char *outcome;
    bool found_nothing;
    struct trace trace;
    struct str secret_fields;
    const struct json *arguments;
    const struct json *result;
    struct str written_result; /* as JSON text, if at hand; `result` may then be NULL */
    struct ledger_quote quote;
    struct ledger_charge charge;
    struct ledger_receipt receipt; /* only on the loop */
};

typedef void ledger_done(void *context, enum db_failure failure);

void ledger_start(struct uv_loop_s *loop, const char *database_url);
void ledger_stop(void);

/* Redacts and cuts. On any thread. */
struct ledger_row *ledger_row_new(struct arena *arena, const struct ledger_entry *entry);
/* Adds the row to the caller's transaction. */
void ledger_insert(struct db *db, struct ledger_row *row);
/* Commits the row with whatever others are waiting. For the loop; done() is called later. */
void ledger_append(struct ledger_row *row, ledger_done *done, void *context);
/* The same, but it takes the place of the call's row that says LEDGER_OUTCOME_UNKNOWN. */
void ledger_complete(struct ledger_row *row, ledger_done *done, void *context);

/* For a look-up whose last value is a version, and whose rows begin with the current one. */
struct db_batch *ledger_condition(const char *lookup);
/*
 * Appends a row that has a receipt, if the look-up finds that version. If not, for this row or for
 * another of its batch, the failure is DB_REJECTED.
 */
void ledger_append_if(struct ledger_row *row, struct db_batch *condition,
                      const struct db_batch_item *lookup, ledger_done *done, void *context);

/* Also known at once, if the entry's own receipt still holds. */
struct ledger_receipt ledger_row_receipt(const struct ledger_row *row);

void ledger_write_metrics(struct buf *out);

/* Makes the partitions for the coming days. */
void ledger_prepare(struct db *db);
