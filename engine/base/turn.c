#include "base/turn.h"

#include <uv.h>

/* Tasks run after I/O, and again before the loop sleeps, for those that timers posted. */
static uv_check_t after_io;
static uv_prepare_t before_sleep;
static struct turn_task *first;
static struct turn_task *last;

static void run_posted(void)
{
    while (first) {
        struct turn_task *task = first;
        first = task->next;
        task->is_posted = false;
        task->run(task);
    }
}

static void on_check(uv_check_t *handle)
{
    (void)handle;
    run_posted();
}

static void on_prepare(uv_prepare_t *handle)
{
    (void)handle;
    run_posted();
}

void turn_start(struct uv_loop_s *loop)
{
    uv_check_init(loop, &after_io);
    uv_check_start(&after_io, on_check);
    uv_prepare_init(loop, &before_sleep);
    uv_prepare_start(&before_sleep, on_prepare);
}

void turn_stop(void)
{
    run_posted();
    uv_close((uv_handle_t *)&after_io, NULL);
    uv_close((uv_handle_t *)&before_sleep, NULL);
}

void turn_post(struct turn_task *task)
{
    if (!task->is_posted) {
        task->is_posted = true;
        task->next = NULL;
        *(first ? &last->next : &first) = task;
        last = task;
    }
}
