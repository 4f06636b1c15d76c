/*
 * A connection for the loop, in libpq's pipeline mode. Each statement is a transaction of its own
 * and has succeeded only once that has committed. It reconnects by itself.
 */
#pragma once

#include "db/connection.h"

struct uv_loop_s;
struct db_pipeline;

/* The rows last only for the call. */
typedef void db_reply_fn(void *context, enum db_failure failure, struct db_rows rows);

struct db_pipeline_options {
    const char *name; /* for the log */
    const char *url;
    enum db_mode mode;
    void (*on_connect)(struct db_pipeline *pipeline); /* both are optional */
    void (*on_notify)(const char *channel, const char *payload);
};

/* The first attempt to connect blocks, so that the engine is ready when it starts to listen. */
struct db_pipeline *db_pipeline_start(struct uv_loop_s *loop, struct db_pipeline_options options);
/* Fails what is under way; the loop frees the rest. */
void db_pipeline_stop(struct db_pipeline *pipeline);
bool db_pipeline_is_up(const struct db_pipeline *pipeline);
/* It lasts as long as the pipeline. */
struct arena *db_pipeline_arena(struct db_pipeline *pipeline);

/*
 * `sql` is static text. `done`, which may be NULL, is called later on the loop, unless this
 * returns false because there is no connection.
 */
bool db_pipeline_send(struct db_pipeline *pipeline, const char *sql, const struct db_value *values,
                      size_t count, db_reply_fn *done, void *context);
