#include "web/web.h"

#include "base/log.h"
#include "web/csrf.h"
#include "web/reply.h"
#include "web/session.h"
#include "web/sign_in.h"
#include "web/throttle.h"

#define THREADS 2
#define MAX_WAITING 512
#define MAX_WAITING_PASSWORDS 16

void web_start(struct web_site *site, struct uv_loop_s *loop, const struct config *config)
{
    struct db_pool_options options = {
        .url = config->database_url,
        .mode = DB_READ_WRITE,
        .threads = THREADS,
        .max_waiting = MAX_WAITING,
    };
    site->pool = db_pool_start(loop, options);
    options.threads = 1;
    options.max_waiting = MAX_WAITING_PASSWORDS;
    site->password_pool = db_pool_start(loop, options);
}

void web_stop(struct web_site *site)
{
    db_pool_stop(site->pool);
    db_pool_stop(site->password_pool);
    site->pool = NULL;
    site->password_pool = NULL;
}

void web_sweep(struct db *db)
{
    session_sweep(db);
    throttle_sweep(db);
}

const struct web_route *web_find_route(const struct web_site *site, const char *method,
                                       struct str path)
{
    for (size_t i = 0; i < site->route_count; i++) {
        const struct web_route *route = &site->routes[i];
        if (str_is(path, route->path) && (!method || strcmp(method, route->method) == 0)) {
            return route;
        }
    }
    return NULL;
}

static void finish(struct web_call *call)
{
    if (call->outcome.ptr) {
        log_info("%s %s: %.*s%s%.*s", call->site->name, call->route->path, STR_FMT(call->outcome),
                 call->subject.ptr ? " " : "", STR_FMT(call->subject));
    }
    reply_add_common_headers(call);
    link_respond(call->request);
}

static void submit(struct web_call *call, struct db_pool *pool, web_handler *step)
{
    call->step = step;
    call->password_step = NULL;
    if (!pool || !db_pool_submit(pool, &call->job)) {
        reply_unavailable(call, "too many requests are waiting");
        finish(call);
    }
}

static void run_step(struct db_job *job, struct db *db)
{
    struct web_call *call = (struct web_call *)job;
    if (atomic_load(&call->request->cancelled)) {
        reply_unavailable(call, "the client has gone");
        return;
    }
    call->db = db;
    if (!db->failure) {
        call->step(call);
    }
    if (db->failure) {
        call->password_step = NULL;
        reply_unavailable(call, db->message);
    }
    call->db = NULL;
}

static void step_done(struct db_job *job)
{
    struct web_call *call = (struct web_call *)job;
    if (call->password_step) {
        submit(call, call->site->password_pool, call->password_step);
    } else {
        finish(call);
    }
}

static bool is_post(const struct web_call *call)
{
    return str_is(call->request->http.method, "POST");
}

static bool read_parameters(struct web_call *call)
{
    struct str input = is_post(call) ? call->request->http.body : call->request->http.query;
    if (input.len > FORM_MAX_BYTES) {
        return reply_refuse(call, 413, "invalid_request", "The request is larger than 64 KiB.");
    }
    if (call->route->takes_json) {
        return request_has_type(call->request, "application/json") ||
               reply_refuse(call, 400, "invalid_request", "Content-Type must be application/json.");
    }
    if (is_post(call) && !request_has_type(call->request, "application/x-www-form-urlencoded")) {
        return reply_refuse(call, 400, "invalid_request",
                            "Content-Type must be application/x-www-form-urlencoded.");
    }
    const char *problem = form_parse(call->arena, input, &call->form);
    return !problem || reply_refuse(call, 400, "invalid_request", problem);
}

static bool admit_browser(struct web_call *call)
{
    if (is_post(call) && !csrf_check(call)) {
        return reply_refuse(call, 403, NULL,
                            "This form is out of date, or was not sent from this site. Check that "
                            "cookies are allowed, then go back and reload the page.");
    }
    session_load(call);
    if (call->route->kind != WEB_PERSON || !uuid_is_nil(call->session.user)) {
        return true;
    }
    if (is_post(call)) {
        return reply_refuse(call, 403, NULL,
                            "You are no longer signed in. Go back and reload the page.");
    }
    sign_in_ask(call);
    return false;
}

static void admit(struct web_call *call)
{
    if (read_parameters(call) && (call->route->kind == WEB_API || admit_browser(call))) {
        call->route->handler(call);
    }
}

static void answer_other_method(struct web_call *call)
{
    struct link_request *request = call->request;
    bool is_api = call->route->kind == WEB_API;
    struct buf allow = {.arena = call->arena};
    if (web_find_route(call->site, "GET", request->http.path)) {
        buf_puts(&allow, "GET, HEAD");
    }
    if (web_find_route(call->site, "POST", request->http.path)) {
        buf_puts(&allow, allow.len ? ", POST" : "POST");
    }
    buf_puts(&allow, is_api ? ", OPTIONS" : "");
    response_header(request, "Allow", buf_str(&allow));
    if (is_api && str_is(request->http.method, "OPTIONS")) {
        reply_preflight(call, buf_str(&allow));
    } else {
        reply_refuse(call, 405, "invalid_request", "This address does not take that HTTP method.");
    }
}

void web_serve(const struct web_site *site, struct link_request *request)
{
    struct web_call *call = ARENA_NEW(request->arena, struct web_call);
    call->job = (struct db_job){.arena = request->arena, .run = run_step, .done = step_done};
    call->site = site;
    call->request = request;
    call->arena = request->arena;

    struct str method = str_is(request->http.method, "HEAD") ? STR("GET") : request->http.method;
    const struct web_route *route = web_find_route(
        site, arena_printf(call->arena, "%.*s", STR_FMT(method)).ptr, request->http.path);
    call->route = route ? route : web_find_route(site, NULL, request->http.path);
    if (!call->route) {
        reply_error_page(call, 404, "There is no page at this address.", NULL);
    } else if (!route) {
        answer_other_method(call);
    } else if (route->kind == WEB_STATIC) {
        route->handler(call);
    } else {
        submit(call, site->pool, admit);
        return;
    }
    finish(call);
}
