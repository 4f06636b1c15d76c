/*
 * Many callers share one execution of a statement. The statement takes an array for each of a
 * caller's values: `FROM unnest($1, $2) WITH ORDINALITY`. If it returns rows, the first column is
 * that ordinality and each caller's rows are adjacent; a caller sees its own, without that column.
 * Each array but the first stops after its last value that is not NULL, and unnest() pads it.
 */
#pragma once

#include "base/metrics.h"
#include "db/pipeline.h"

struct db_batch;

struct db_batch_item {
    const struct db_value *values; /* must last until done() */
    size_t count;
    /* On the loop, and never from within db_batch_add(). The rows last only for this call. */
    void (*done)(struct db_batch_item *item, enum db_failure failure, struct db_rows rows);
    struct db_batch_item *next;
};

/* It lasts as long as the pipeline. `depth` is how many executions may be under way at once. */
struct db_batch *db_batch_new(struct db_pipeline *pipeline, const char *sql, int depth);
void db_batch_add(struct db_batch *batch, struct db_batch_item *item);
/* Adds to the histogram how long each execution that succeeds takes. Returns the batch. */
struct db_batch *db_batch_timed(struct db_batch *batch, struct histogram *durations);
