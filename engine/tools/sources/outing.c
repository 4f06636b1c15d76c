#include "tools/sources/outing.h"

#include "db/pool.h"
#include "net/transfer.h"

#include <stdlib.h>
#include <sys/queue.h>

#define THREADS 2
#define MAX_BYTES ((size_t)256 << 20)
#define MAX_GRANT_BYTES ((size_t)64 << 20)

/* What is under way, and the bytes that it has fetched. */
struct load {
    struct uuid grant;
    int64_t calls;
    size_t bytes;
    LIST_ENTRY(load) siblings;
};

struct outing {
    struct call *call;
    const struct outing_plan *plan;
    struct errand errand;
    struct source source;
    bool is_prepared;
    struct db_job job;
    struct transfer transfer;
    struct load *load;
    size_t bytes;
    bool is_crowded_out;
};

static struct db_pool *pool;
static struct load whole;
static LIST_HEAD(, load) loads;

void outings_start(struct uv_loop_s *loop, const char *database_url)
{
    /* max_calls bounds the queue. */
    pool = db_pool_start(
        loop, (struct db_pool_options){database_url, DB_READ_ONLY, THREADS, INT32_MAX, "sources"});
}

void outings_stop(void)
{
    db_pool_stop(pool);
}

struct source *outing_source(const struct call *call)
{
    return &((struct outing *)call->state)->source;
}

/* NULL if there is no room. */
static struct load *admit(struct uuid grant, const struct sources_settings *settings)
{
    struct load *load = LIST_FIRST(&loads);
    while (load && !uuid_eq(load->grant, grant)) {
        load = LIST_NEXT(load, siblings);
    }
    if (whole.calls >= settings->max_calls ||
        (load && load->calls >= settings->max_calls_per_grant)) {
        return NULL;
    }
    if (!load) {
        load = must_calloc(sizeof *load);
        load->grant = grant;
        LIST_INSERT_HEAD(&loads, load, siblings);
    }
    load->calls++;
    whole.calls++;
    return load;
}

static void refuse_as_busy(struct call *call)
{
    call_refuse(call, "busy",
                "Too many fetches are under way, for this connection or on the whole server. Try "
                "again when some have finished.");
}

static void end(struct outing *outing)
{
    struct call *call = outing->call;
    struct load *load = outing->load;
    whole.calls--;
    whole.bytes -= outing->bytes;
    load->bytes -= outing->bytes;
    if (--load->calls == 0) {
        LIST_REMOVE(load, siblings);
        free(load);
    }
    if (call->json || call->text.ptr) {
        call_done(call);
    } else {
        call_run_on(call, NULL);
    }
}

static void refuse_as_errand(struct call *call, const struct errand *errand)
{
    struct json *refusal = call_refuse(call, errand->error, "%s", errand->message);
    if (errand->status) {
        json_put_int(call->arena, refusal, "status", errand->status);
    }
    if (errand->wait_s) {
        json_put_int(call->arena, refusal, "retry_after_seconds", errand->wait_s);
    }
}

static void prepare(struct outing *outing, struct db *db)
{
    struct call *call = outing->call;
    outing->is_prepared = true;
    if (outing->errand.is_audit) {
        outing->errand.audit_scopes = db_get_text(
            db_query(db,
                     "SELECT string_agg(scope, ' ') FROM sources WHERE workspace_id = $1"
                     " AND source_is_backed(sources)",
                     db_uuid(call->workspace.id)),
            0, 0);
    }
    if (outing->plan->prepare) {
        outing->plan->prepare(call, db);
    }
    if (db->failure) {
        call_refuse(call, "unavailable", "The database was busy or down.");
    }
}

static void run_step(struct db_job *job, struct db *db)
{
    struct outing *outing = CONTAINER_OF(job, struct outing, job);
    struct call *call = outing->call;
    if (!outing->is_prepared) {
        prepare(outing, db);
    }
    if (!call->refusal) {
        outing->plan->step(call, &outing->errand);
    }
    if (!call->refusal && outing->errand.error) {
        refuse_as_errand(call, &outing->errand);
    }
}

static bool take_body(void *context, const struct fetch_response *response, struct str bytes)
{
    (void)response;
    struct outing *outing = context;
    /* What a POST was answered must be read, since it has had its effect. */
    outing->is_crowded_out =
        !outing->transfer.request.body.ptr &&
        (whole.bytes + bytes.len > MAX_BYTES || outing->load->bytes + bytes.len > MAX_GRANT_BYTES);
    outing->bytes += bytes.len;
    outing->load->bytes += bytes.len;
    whole.bytes += bytes.len;
    return !outing->is_crowded_out && exchange_take(outing->errand.latest, bytes);
}

static void after_transfer(struct transfer *transfer, const char *problem)
{
    struct outing *outing = CONTAINER_OF(transfer, struct outing, transfer);
    outing->errand.latest->was_sent = transfer->was_sent;
    exchange_end(outing->errand.latest, &transfer->response, problem);
    if (outing->is_crowded_out || !db_pool_submit(pool, &outing->job)) {
        refuse_as_busy(outing->call);
        end(outing);
    }
}

static void after_step(struct db_job *job)
{
    struct outing *outing = CONTAINER_OF(job, struct outing, job);
    struct call *call = outing->call;
    const struct exchange *awaited = errand_awaited(&outing->errand);
    if (!awaited || call_gave_up(call)) {
        end(outing);
        return;
    }
    outing->transfer = (struct transfer){.arena = call->arena,
                                         .request = awaited->request,
                                         .is_repeatable = !awaited->request.body.ptr,
                                         .done = after_transfer};
    outing->transfer.request.on_body = take_body;
    outing->transfer.request.context = outing;
    transfer_start(&outing->transfer);
}

void outing_begin(struct call *call, const struct outing_plan *plan)
{
    struct outing *outing = call->state = ARENA_NEW(call->arena, struct outing);
    *outing = (struct outing){
        .call = call,
        .plan = plan,
        .errand = errand_new(call->arena, call->workspace.id),
        .job = {.arena = call->arena, .run = run_step, .done = after_step, .trace = call->trace}};
    outing->errand.is_audit = call->endpoint->audit_mode || call->authority->audit_mode;
    outing->load = admit(call->authority->grant, &outing->errand.settings);
    if (!outing->load) {
        refuse_as_busy(call);
        call_done(call);
    } else if (!db_pool_submit(pool, &outing->job)) {
        refuse_as_busy(call);
        end(outing);
    }
}
