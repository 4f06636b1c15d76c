/* Streams that go at their client's pace. nginx reports each piece that it has passed on. */
#include "base/log.h"
#include "link/link.h"

static void run_waiter(struct turn_task *task)
{
    struct link_request *request = CONTAINER_OF(task, struct link_request, pace.wake);
    link_waiter *waiter = request->pace.waiter;
    request->pace.waiter = NULL;
    waiter(request, request->pace.data);
}

void paced_check(struct link_request *request)
{
    if (!request->pace.waiter) {
        return;
    }
    if (!link_is_listening()) {
        request->cancelled = true;
    }
    if (request->cancelled || request->pace.untaken == 0) {
        turn_post(&request->pace.wake);
    }
}

void link_when_taken(struct link_request *request, link_waiter *waiter, void *data)
{
    request->pace.wake.run = run_waiter;
    request->pace.waiter = waiter;
    request->pace.data = data;
    paced_check(request);
}

void paced_take(struct link *link, uint64_t id)
{
    struct link_request *request;
    LIST_FOREACH (request, &link->requests[id % LINK_BUCKETS], bucket) {
        if (request->id == id && request->pace.untaken) {
            request->pace.untaken--;
            paced_check(request);
        }
    }
}

void paced_check_all(void)
{
    struct link *link;
    LIST_FOREACH (link, &open_links, siblings) {
        for (size_t i = 0; i < LINK_BUCKETS; i++) {
            struct link_request *request;
            LIST_FOREACH (request, &link->requests[i], bucket) {
                paced_check(request);
            }
        }
    }
}

/* nginx cuts the client off when a stream gets a second response. */
void link_cut(struct link_request *request, const char *reason)
{
    log_set_trace(&request->trace);
    log_info("a download was cut off: %s", reason);
    log_set_trace(NULL);
    request->response = (struct wire_response){.status = 503};
    link_respond(request);
}
