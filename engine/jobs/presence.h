/*
 * Keeps Postgres told of what this node has in its files. Work that outlives a call asks
 * is_present(kind, name) there, and so stops once no running node has its cause. For the loop.
 */
#pragma once

#include "base/buf.h"
#include "base/json.h"
#include "db/pipeline.h"

#include <sys/queue.h>

/* It is static. */
struct presence {
    const char *kind;
    /*
     * For things of which each process knows only a part, or NULL. It is asked every second, and
     * gives NULL to say nothing. A thing goes once no process of the node has named it for 5 s.
     */
    const struct json *(*gather)(struct arena *arena);

    struct buf things;
    bool is_listed;
    bool is_news;
    int64_t due_ms;
    SLIST_ENTRY(presence) siblings;
};

/* `things` is an object, with a member for each name, or NULL where they are gathered. */
void presence_tell(struct presence *presence, const struct json *things);

void presence_start(struct uv_loop_s *loop, struct db_pipeline *writes);
void presence_stop(void);
