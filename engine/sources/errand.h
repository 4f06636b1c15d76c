/*
 * The requests that one tool call, or one item of a sync, sends. The code that sends them reads as
 * if it blocked, and in a job it does. For a tool, a request with no answer yet stops the errand:
 * the loop makes the transfer, and the same code then runs again from the top and finds the answer.
 * So that code must do nothing twice that matters.
 */
#pragma once

#include "base/uuid.h"
#include "net/fetch.h"
#include "sources/location.h"
#include "sources/settings.h"

#define ERRAND_MAX_BYTES ((size_t)5 << 20)

/* Redirects are not followed: the sender judges each hop. */
struct exchange {
    struct fetch_request request;
    struct fetch_response response;
    struct buf body;
    size_t max_bytes;
    bool is_cut; /* the body went on past that */
    bool is_over;
    bool was_sent;
    const char *problem;
    struct exchange *earlier;
};

struct errand {
    struct arena *arena;
    struct uuid workspace;
    struct sources_settings settings;
    int64_t deadline_ms;
    bool blocks;
    bool is_audit;
    struct str audit_scopes; /* space-separated */
    struct exchange *latest;
    struct errand_note *notes;

    /* Why it stopped, unless it waits. The message is our own text. */
    const char *error;
    const char *message;
    int status;     /* of the answer that it failed on, or 0 */
    int64_t wait_s; /* how long the other side asked to be left alone, or 0 */
};

struct errand errand_new(struct arena *arena, struct uuid workspace);
/* The exchange that the loop has to make, or NULL. */
struct exchange *errand_awaited(const struct errand *errand);
/* Keeps what fits of an answer's body. False once it is full. */
bool exchange_take(struct exchange *exchange, struct str bytes);
void exchange_end(struct exchange *exchange, const struct fetch_response *response,
                  const char *problem);

/*
 * Room that is zeroed when its key is first asked for, and the same after that. What was costly to
 * work out is kept there, since each answer makes the code run again.
 */
void *errand_note(struct errand *errand, const char *kind, struct str key, size_t size);

/* The exchange of the same request, if it has been made. */
const struct exchange *errand_find(const struct errand *errand,
                                   const struct fetch_request *request);
/* NULL if the errand stops here. What the request points to must be in the errand's arena. */
const struct exchange *errand_send(struct errand *errand, struct fetch_request request,
                                   size_t max_bytes);

/* Each returns false if the errand stops. */
bool errand_fail(struct errand *errand, const char *error, const char *message, ...)
    __attribute__((format(printf, 3, 4)));
bool errand_is_whole(struct errand *errand, const struct exchange *exchange);
bool errand_admits_host(struct errand *errand, struct str host);
/* That, and audit mode. */
bool errand_admits(struct errand *errand, const struct location *location);
/* Forgets a failure, to try something else. */
bool errand_recover(struct errand *errand);

/* Whether any answer came from an address that is not public. */
bool errand_went_inside(const struct errand *errand);

/* Where a redirect leads; absent for any other answer. */
struct str exchange_redirect(struct arena *arena, const struct exchange *exchange);
/* Retry-After, in seconds from now and a day at most; 0 if there is none. */
int64_t exchange_retry_after(struct arena *arena, const struct exchange *exchange);
