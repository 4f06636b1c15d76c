#include "db/batch.h"

#include "base/clock.h"
#include "base/turn.h"

#define MAX_ITEMS 512

struct db_batch {
    struct db_pipeline *pipeline;
    const char *sql;
    int free_slots;
    struct turn_task send;
    struct db_batch_item *first;
    struct db_batch_item *last;
    struct histogram *durations;
};

struct execution {
    struct arena *arena;
    struct db_batch *batch;
    size_t count;
    int64_t began_us;
    struct db_batch_item *items[];
};

static void execute(struct db_batch *batch, struct db_batch_item **items, size_t count);

static void deal_rows(struct execution *execution, enum db_failure failure, struct db_rows rows)
{
    struct db_rows *shares = arena_calloc(execution->arena, execution->count, sizeof *shares);
    for (int row = 0; row < rows.count; row++) {
        struct db_rows *share = &shares[db_get_int(rows, row, 0) - 1];
        if (share->count++ == 0) {
            *share = (struct db_rows){rows.result, 1, row, 1};
        }
    }
    for (size_t i = 0; i < execution->count; i++) {
        execution->items[i]->done(execution->items[i], failure, shares[i]);
    }
}

static void on_reply(void *context, enum db_failure failure, struct db_rows rows)
{
    struct execution *execution = context;
    struct db_batch *batch = execution->batch;
    if (!failure && batch->durations) {
        histogram_add(batch->durations, clock_us(CLOCK_MONOTONIC) - execution->began_us);
    }
    if (failure == DB_REJECTED && execution->count > 1) {
        /* Halving finds the item at fault, so that it fails alone. */
        size_t half = execution->count / 2;
        execute(batch, execution->items, half);
        execute(batch, execution->items + half, execution->count - half);
    } else {
        deal_rows(execution, failure, rows);
    }
    arena_free(execution->arena);
    batch->free_slots++;
    if (batch->first) {
        turn_post(&batch->send);
    }
}

static void execute(struct db_batch *batch, struct db_batch_item **items, size_t count)
{
    struct arena *arena = arena_new();
    struct execution *execution = arena_alloc(arena, sizeof *execution + count * sizeof(void *));
    *execution = (struct execution){arena, batch, count, clock_us(CLOCK_MONOTONIC)};
    memcpy(execution->items, items, count * sizeof(void *));

    struct db_value arrays[DB_MAX_VALUES];
    struct db_value *column = arena_alloc(arena, count * sizeof *column);
    for (size_t x = 0; x < items[0]->count; x++) {
        for (size_t y = 0; y < count; y++) {
            column[y] = items[y]->values[x];
        }
        size_t filled = count;
        while (x > 0 && filled > 0 && column[filled - 1].len < 0) {
            filled--;
        }
        arrays[x] = db_array(arena, column[0], column, filled, 1);
    }
    batch->free_slots--;
    if (!db_pipeline_send(batch->pipeline, batch->sql, arrays, items[0]->count, on_reply,
                          execution)) {
        on_reply(execution, DB_UNAVAILABLE, (struct db_rows){0});
    }
}

static void send_waiting(struct turn_task *task)
{
    struct db_batch *batch = CONTAINER_OF(task, struct db_batch, send);
    while (batch->first && batch->free_slots > 0) {
        struct db_batch_item *items[MAX_ITEMS];
        size_t count = 0;
        for (; batch->first && count < MAX_ITEMS; batch->first = batch->first->next) {
            items[count++] = batch->first;
        }
        execute(batch, items, count);
    }
}

struct db_batch *db_batch_new(struct db_pipeline *pipeline, const char *sql, int depth)
{
    struct db_batch *batch = ARENA_NEW(db_pipeline_arena(pipeline), struct db_batch);
    *batch = (struct db_batch){
        .pipeline = pipeline, .sql = sql, .free_slots = depth, .send.run = send_waiting};
    return batch;
}

void db_batch_add(struct db_batch *batch, struct db_batch_item *item)
{
    item->next = NULL;
    *(batch->first ? &batch->last->next : &batch->first) = item;
    batch->last = item;
    turn_post(&batch->send);
}

struct db_batch *db_batch_timed(struct db_batch *batch, struct histogram *durations)
{
    batch->durations = durations;
    return batch;
}
