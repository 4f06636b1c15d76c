#include "sources/errand.h"

#include "base/clock.h"
#include "base/log.h"
#include "net/retry_after.h"

#define MAX_WAIT_S 86400

struct errand_note {
    const char *kind;
    struct str key;
    void *room;
    struct errand_note *earlier;
};

struct errand errand_new(struct arena *arena, struct uuid workspace)
{
    struct sources_settings settings = sources_settings();
    return (struct errand){.arena = arena,
                           .workspace = workspace,
                           .settings = settings,
                           .deadline_ms = clock_monotonic_ms() + 1000 * settings.timeout};
}

struct exchange *errand_awaited(const struct errand *errand)
{
    return errand->latest && !errand->latest->is_over ? errand->latest : NULL;
}

bool errand_fail(struct errand *errand, const char *error, const char *message, ...)
{
    struct buf text = {.arena = errand->arena};
    va_list arguments;
    va_start(arguments, message);
    buf_vprintf(&text, message, arguments);
    va_end(arguments);
    errand->error = error;
    errand->message = arena_copy(errand->arena, buf_str(&text)).ptr;
    return false;
}

bool errand_recover(struct errand *errand)
{
    errand->error = NULL;
    errand->status = 0;
    errand->wait_s = 0;
    return !errand_awaited(errand);
}

bool exchange_take(struct exchange *exchange, struct str bytes)
{
    struct str fitting = str_head(bytes, exchange->max_bytes - exchange->body.len);
    buf_add(&exchange->body, fitting);
    exchange->is_cut = fitting.len < bytes.len;
    return !exchange->is_cut;
}

static bool take_body(void *exchange, const struct fetch_response *response, struct str bytes)
{
    (void)response;
    return exchange_take(exchange, bytes);
}

void exchange_end(struct exchange *exchange, const struct fetch_response *response,
                  const char *problem)
{
    exchange->response = *response;
    exchange->response.body = buf_str(&exchange->body);
    exchange->problem = problem;
    exchange->is_over = true;
    struct url url;
    if (problem && url_parse(exchange->body.arena, exchange->request.url, &url)) {
        log_info("cannot fetch from %s: %s", url.origin.ptr, problem);
    }
}

void *errand_note(struct errand *errand, const char *kind, struct str key, size_t size)
{
    struct errand_note *note = errand->notes;
    while (note && !(strcmp(note->kind, kind) == 0 && str_eq(note->key, key))) {
        note = note->earlier;
    }
    if (!note) {
        note = ARENA_NEW(errand->arena, struct errand_note);
        *note =
            (struct errand_note){kind, key, arena_calloc(errand->arena, 1, size), errand->notes};
        errand->notes = note;
    }
    return note->room;
}

const struct exchange *errand_find(const struct errand *errand, const struct fetch_request *request)
{
    const struct exchange *exchange = errand->latest;
    while (exchange && !(str_eq(exchange->request.url, request->url) &&
                         str_eq(exchange->request.body, request->body))) {
        exchange = exchange->earlier;
    }
    return exchange;
}

static const struct exchange *begin(struct errand *errand, struct fetch_request request,
                                    size_t max_bytes)
{
    struct exchange *exchange = ARENA_NEW(errand->arena, struct exchange);
    int64_t left_ms = errand->deadline_ms - clock_monotonic_ms();
    request.purpose = OUTBOUND_PAGES;
    request.allows_http = true;
    request.shows_redirects = true;
    request.timeout_ms = left_ms > 0 ? (int)left_ms : 1;
    request.max_bytes = SIZE_MAX;
    request.on_body = take_body;
    request.context = exchange;
    *exchange = (struct exchange){.request = request,
                                  .body.arena = errand->arena,
                                  .max_bytes = max_bytes,
                                  .earlier = errand->latest};
    errand->latest = exchange;
    if (errand->blocks) {
        struct fetch_response response;
        const char *problem = fetch(errand->arena, &config_now()->outbound, &request, &response);
        exchange_end(exchange, &response, problem);
    }
    return exchange;
}

const struct exchange *errand_send(struct errand *errand, struct fetch_request request,
                                   size_t max_bytes)
{
    const struct exchange *exchange = errand_find(errand, &request);
    exchange = exchange ? exchange : begin(errand, request, max_bytes);
    if (exchange->problem) {
        /* One message for every cause, or it would map the network behind us. */
        errand_fail(errand, "unreachable",
                    "The host gave no answer within %d seconds, or is not one that this server can "
                    "reach. Check the URL, or try again later.",
                    (int)errand->settings.timeout);
    }
    return exchange->is_over && !exchange->problem ? exchange : NULL;
}

bool errand_is_whole(struct errand *errand, const struct exchange *exchange)
{
    return !exchange->is_cut ||
           errand_fail(errand, "too_large", "The document is larger than the limit of 5 MiB.");
}

bool errand_admits_host(struct errand *errand, struct str host)
{
    return !errand->settings.hosts.len || hosts_hold(errand->settings.hosts, host) ||
           errand_fail(errand, "host_not_allowed",
                       "The URL, or a redirect from it, names a host that is not on this server's "
                       "list. The operator can add it to `hosts` in [sources].");
}

bool errand_admits(struct errand *errand, const struct location *location)
{
    bool passes = !errand->is_audit || hosts_hold(errand->settings.hosts, location->host);
    for (struct str scopes = errand->audit_scopes; scopes.len && !passes;) {
        passes = location_is_within(location->text, str_cut(&scopes, ' '));
    }
    return passes
               ? errand_admits_host(errand, location->host)
               : errand_fail(errand, "audit_mode",
                             "Audit mode is on, so only listed hosts and connected sources can be "
                             "fetched. The URL, or a redirect from it, leads elsewhere.");
}

struct str exchange_redirect(struct arena *arena, const struct exchange *exchange)
{
    int status = exchange->response.status;
    bool redirects = (status >= 301 && status <= 303) || status == 307 || status == 308;
    return redirects ? fetch_header(arena, &exchange->response, "location") : STR_NONE;
}

int64_t exchange_retry_after(struct arena *arena, const struct exchange *exchange)
{
    return retry_after_s(arena, &exchange->response, MAX_WAIT_S);
}

bool errand_went_inside(const struct errand *errand)
{
    const struct exchange *exchange = errand->latest;
    while (exchange && !exchange->response.is_inside) {
        exchange = exchange->earlier;
    }
    return exchange != NULL;
}
