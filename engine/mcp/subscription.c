/*
 * A stream's leave to hear of changes is cached like a token: it is used only under the lease, and
 * until a revocation overtakes it. News that comes in while it is being renewed waits.
 */
#include "mcp/subscription.h"

#include "base/clock.h"
#include "gate/lease.h"
#include "link/held.h"
#include "mcp/changes.h"
#include "mcp/feeds.h"
#include "mcp/roster.h"
#include "mcp/route.h"
#include "mcp/watches.h"
#include "upstream/mail.h"

#include <stdlib.h>
#include <uv.h>

#define TICK_MS 100
#define KEEP_ALIVE_MS 15000
#define MAX_OPEN_RENEWALS 256

/* Only an older client's stream has this. */
struct session {
    struct mailbox box;
    struct str id;
    bool has_changed;
    bool is_awaited; /* by the method that changed it */
};

struct subscription {
    struct link_held held;
    struct roster_entry entry;
    struct wire_endpoint endpoint;
    struct wire_authority authority;
    struct wire_lookup token;
    struct str outside_token;
    uint64_t epoch;
    uint64_t counter;
    int64_t valid_until_ms;
    int64_t written_ms;
    uint64_t tools;
    uint64_t registry_version;
    struct watches watches;
    struct feeds *feeds;
    struct session *session;
    struct str acknowledgement; /* until it is sent */
    struct wishes wishes;
    bool wants_lists;
    bool tools_have_changed;
    bool is_renewing;
    bool has_ended;
    struct str id;
    char bytes[];
};

struct news {
    const struct subscription *subscription;
    struct buf *out;
};

struct renewal {
    struct outlook outlook;
    struct subscription *subscription;
};

struct tick {
    int64_t now_ms;
    bool has_lease;
};

static size_t open_renewals;
static uv_timer_t timer;

static bool is_current(const struct subscription *sub, int64_t now_ms)
{
    const struct revoked *revoked = lease_revocations();
    return now_ms < sub->valid_until_ms && !(sub->session && sub->session->has_changed) &&
           feeds_stand(sub->feeds, revoked, sub->epoch, sub->counter) &&
           (!sub->endpoint.toolsets.len || sub->registry_version == registry_version()) &&
           revoked_spares_authority(revoked, sub->epoch, sub->counter, &sub->authority) &&
           watches_stand(&sub->watches, revoked, sub->epoch, sub->counter);
}

static void write_fed_news(void *context, const char *method, struct str members)
{
    const struct news *news = context;
    const struct subscription *sub = news->subscription;
    if ((sub->wishes.prompts || strcmp(method, "prompts/list_changed") != 0) &&
        (sub->wishes.resources || strcmp(method, "resources/list_changed") != 0)) {
        subscription_write_notice(news->out, sub->id, method, members);
    }
}

static void write_acknowledgement(struct subscription *sub, struct buf *out)
{
    buf_add(out, sub->acknowledgement);
    sub->acknowledgement = STR_NONE;
}

static void write_news(struct subscription *sub, struct buf *out)
{
    watches_write_news(&sub->watches, sub->id, out);
    if (sub->tools_have_changed && sub->wishes.tools) {
        subscription_write_notice(out, sub->id, "tools/list_changed", STR_NONE);
    }
    sub->tools_have_changed = false;
    feeds_take_news(sub->feeds, write_fed_news, &(struct news){sub, out});
}

static void release(struct subscription *sub)
{
    if (!sub->is_renewing) {
        link_held_release(&sub->held);
        free(sub->session);
        free(sub);
    }
}

static void end(struct subscription *sub, bool with_news)
{
    struct buf out = {0};
    write_acknowledgement(sub, &out);
    if (with_news) {
        write_news(sub, &out);
    }
    subscription_write_end(&out, sub->id);
    link_held_send(&sub->held, buf_str(&out), false);
    buf_free(&out);
    watches_drop(&sub->watches);
    feeds_close(sub->feeds);
    if (sub->session) {
        mail_close(&sub->session->box);
    }
    roster_remove(&sub->entry);
    sub->has_ended = true;
    release(sub);
}

/* The next nginx.conf, or the next engine, may offer other tools. */
static void must_end(struct link_held *held)
{
    struct subscription *sub = CONTAINER_OF(held, struct subscription, held);
    sub->tools_have_changed = true;
    end(sub, lease_is_held() && is_current(sub, clock_monotonic_ms()));
}

static bool has_lost_sight(const struct subscription *sub, const struct outlook *outlook)
{
    if (sub->session) {
        return !route_from(outlook->caller.reach);
    }
    return watches_have_lost(&sub->watches, outlook) || feeds_have_lost(sub->feeds, outlook) ||
           (sub->authority.best_role != ROLE_NONE && outlook->authority.best_role == ROLE_NONE);
}

static void adopt(struct subscription *sub, const struct outlook *outlook, bool is_first)
{
    if (outlook->sight_count != sub->watches.count || sub->session) {
        watches_replace(&sub->watches, outlook, !is_first && !sub->session);
    }
    sub->feeds = feeds_follow(sub->feeds, outlook, &sub->endpoint);
    sub->tools_have_changed |= !is_first && sub->tools != outlook->tools;
    sub->tools = outlook->tools;
    sub->registry_version = outlook->registry_version;
    sub->authority = outlook->authority;
    sub->epoch = outlook->epoch;
    sub->counter = outlook->counter;
    sub->valid_until_ms = outlook->valid_until_ms;
    sub->entry.grant = sub->authority.grant;
    sub->entry.watch_count = sub->watches.count;
    sub->entry.is_fed = sub->feeds != NULL;
}

/* If Postgres could not be asked, the stream stays silent and the next tick tries again. */
static void on_renewed(struct outlook *outlook)
{
    struct subscription *sub = CONTAINER_OF(outlook, struct renewal, outlook)->subscription;
    open_renewals--;
    sub->is_renewing = false;
    if (sub->has_ended) {
        release(sub);
    } else if (outlook->verdict == WIRE_TOKEN_GOOD && !has_lost_sight(sub, outlook)) {
        adopt(sub, outlook, false);
    } else if (outlook->verdict != WIRE_TOKEN_UNCHECKED) {
        end(sub, false);
    }
    arena_free(outlook->arena);
}

static void renew(struct subscription *sub)
{
    struct arena *arena = arena_new();
    struct json *uris = json_new(arena, JSON_ARRAY);
    watches_add_uris(&sub->watches, arena, uris);
    feeds_add_uris(sub->feeds, arena, uris);
    if (sub->session) {
        sub->session->has_changed = false;
        sub->valid_until_ms = 0;
    }
    struct renewal *renewal = ARENA_NEW(arena, struct renewal);
    renewal->subscription = sub;
    renewal->outlook = (struct outlook){.arena = arena,
                                        .endpoint = &sub->endpoint,
                                        .token = sub->token,
                                        .outside_token = sub->outside_token,
                                        .uris = uris,
                                        .session_id = sub->session ? sub->session->id : STR_NONE,
                                        .wants_lists = sub->wants_lists,
                                        .done = on_renewed};
    open_renewals++;
    sub->is_renewing = true;
    outlook_find(&renewal->outlook);
}

static void tell(struct subscription *sub, int64_t now_ms, struct buf *out)
{
    bool is_settled = feeds_tend(sub->feeds, now_ms);
    if (is_settled || !sub->acknowledgement.len) {
        write_acknowledgement(sub, out);
        write_news(sub, out);
    }
    if (is_settled && sub->session && sub->session->is_awaited) {
        sub->session->is_awaited = false;
        mail_broadcast(mail_name(sub->authority.grant, SESSION_TAKEN_UP, sub->session->id),
                       &(struct json){.type = JSON_OBJECT});
    }
}

static void tend(struct roster_entry *entry, void *context)
{
    struct subscription *sub = CONTAINER_OF(entry, struct subscription, entry);
    const struct tick *tick = context;
    int64_t now_ms = tick->now_ms;
    struct buf out = {0};
    if (tick->has_lease && is_current(sub, now_ms)) {
        tell(sub, now_ms, &out);
    } else if (tick->has_lease && !sub->is_renewing && open_renewals < MAX_OPEN_RENEWALS) {
        renew(sub);
    }
    if (!out.len && now_ms - sub->written_ms >= KEEP_ALIVE_MS) {
        buf_puts(&out, KEEP_ALIVE);
    }
    if (out.len) {
        sub->written_ms = now_ms;
        link_held_send(&sub->held, buf_str(&out), true);
        buf_free(&out);
    }
}

static void tend_all(void)
{
    roster_each(tend, &(struct tick){clock_monotonic_ms(), lease_is_held()});
}

static void on_timer(uv_timer_t *handle)
{
    (void)handle;
    tend_all();
    roster_trim();
}

static void on_session_changed(struct mailbox *box, struct arena *arena, const struct json *letter)
{
    (void)arena;
    (void)letter;
    struct session *session = CONTAINER_OF(box, struct session, box);
    session->has_changed = session->is_awaited = true;
    changes_prepare();
}

/* It may have changed since it was read, while there was no box to tell. */
static struct session *session_new(const struct outlook *outlook)
{
    struct session *session = must_calloc(sizeof *session + outlook->session_id.len);
    char *room = (char *)(session + 1);
    *session = (struct session){
        .box = {.name = mail_name(outlook->authority.grant, SESSION_CHANGED, outlook->session_id),
                .on_letter = on_session_changed},
        .id = str_place(&room, outlook->session_id),
        .has_changed = true,
        .is_awaited = true};
    mail_open(&session->box);
    return session;
}

void subscription_open(struct exchange *exchange, const struct outlook *outlook,
                       struct wishes wishes, struct str acknowledgement)
{
    struct str id = exchange->message.id;
    const struct wire_endpoint *endpoint = outlook->endpoint;
    struct subscription *sub =
        must_calloc(sizeof *sub + id.len + acknowledgement.len + endpoint->url.len +
                    endpoint->workspace.len + outlook->outside_token.len);
    char *room = sub->bytes;
    sub->id = str_place(&room, id);
    /* These two may be the request's own; the other settings last as long as the link. */
    sub->endpoint = *endpoint;
    sub->endpoint.url = str_place(&room, endpoint->url);
    sub->endpoint.workspace = str_place(&room, endpoint->workspace);
    sub->token = outlook->token;
    sub->outside_token = str_place(&room, outlook->outside_token);
    sub->acknowledgement = str_place(&room, acknowledgement);
    sub->session = outlook->session_id.ptr ? session_new(outlook) : NULL;
    sub->wishes = wishes;
    sub->wants_lists = outlook->sees_lists;
    sub->written_ms = clock_monotonic_ms();
    sub->held.must_end = must_end;
    adopt(sub, outlook, true);
    roster_add(&sub->entry);
    link_hold(exchange->request, &sub->held);
}

void subscriptions_start(struct uv_loop_s *loop, struct db_pipeline *reads)
{
    outlook_start(reads);
    changes_start(loop, reads, tend_all);
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timer, TICK_MS, TICK_MS);
}

void subscriptions_stop(void)
{
    uv_close((uv_handle_t *)&timer, NULL);
    changes_stop();
}
