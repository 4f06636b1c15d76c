/* Work put off to the end of the loop's turn, so that all that a turn produces leaves at once. */
#pragma once

#include <stdbool.h>

struct uv_loop_s;

struct turn_task {
    void (*run)(struct turn_task *task);
    struct turn_task *next;
    bool is_posted;
};

void turn_start(struct uv_loop_s *loop);
void turn_stop(void);
/* Posting a task that is already posted does nothing. */
void turn_post(struct turn_task *task);
