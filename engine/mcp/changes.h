/* Hears of changes to pages, whichever node or command made them. For the loop. */
#pragma once

#include "base/crypto.h"
#include "db/pipeline.h"

#include <sys/queue.h>

struct watcher {
    struct digest topic;
    bool has_changed; /* for its owner to clear */
    LIST_ENTRY(watcher) bucket;
};

/* A page, or with an empty path the workspace's list of pages. */
struct digest topic_of(struct arena *arena, struct uuid workspace, struct str path);

/* on_change() is called once after each poll that has marked some watchers. */
void changes_start(struct uv_loop_s *loop, struct db_pipeline *reads, void (*on_change)(void));
void changes_stop(void);
/* Call it ahead of the statements whose answers lead to changes_watch(). */
void changes_prepare(void);
void changes_watch(struct watcher *watcher);
void changes_unwatch(struct watcher *watcher);
