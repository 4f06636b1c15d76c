/*
 * resources/list walks the caller's workspaces. Its cursor is a workspace, a slash, and the cursor
 * of list_pages in that workspace, which is empty once all its pages have been listed.
 */
#include "gate/listing.h"
#include "mcp/relay.h"
#include "mcp/resources.h"
#include "mcp/tour.h"
#include "mcp/uri.h"

#define ENOUGH_RESOURCES 200
/* Each costs a call, even if it is empty. */
#define WORKSPACES_AT_ONCE 20

struct walk {
    struct tour tour;
    struct json *resources;
    struct str workspace;
};

static void respond(struct exchange *exchange, struct str page_cursor)
{
    struct walk *walk = exchange->state;
    if (!page_cursor.ptr) {
        gather(exchange, GATHER_RESOURCES, walk->resources);
        return;
    }
    gather_later(exchange, GATHER_RESOURCES, walk->resources,
                 arena_printf(exchange->request->arena, "%.*s/%.*s", STR_FMT(walk->workspace),
                              STR_FMT(page_cursor)));
}

static void add_resource(struct arena *arena, struct walk *walk, const struct json *page)
{
    struct page_address address = {walk->workspace, json_text(json_get(page, "path"))};
    struct json *resource = json_push(walk->resources, json_new(arena, JSON_OBJECT));
    json_put_text(arena, resource, "uri", uri_write(arena, address));
    json_put_text(arena, resource, "name", address.path);
    json_put_text(arena, resource, "title", json_text(json_get(page, "title")));
    json_put_text(arena, resource, "mimeType", STR(PAGE_TYPE));
    json_put_int(arena, resource, "size", json_int_or(json_get(page, "bytes"), 0));
    json_put_text(arena, json_put(resource, "annotations", json_new(arena, JSON_OBJECT)),
                  "lastModified", json_text(json_get(page, "updated_at")));
}

static void leave_workspace(struct exchange *exchange);

/* A workspace that has been lost since the cursor was given is passed over. */
static void on_pages(struct invocation *invocation)
{
    struct exchange *exchange = exchange_of(invocation);
    bool is_lost =
        invocation->verdict == GATE_NO_WORKSPACE || invocation->verdict == GATE_NO_CONSENT;
    if ((!is_lost || invocation->is_unavailable) && method_failed(exchange)) {
        return;
    }
    JSON_EACH (page, json_get(invocation->call.json, "pages")) {
        add_resource(invocation->arena, exchange->state, page);
    }
    struct str cursor = json_text(json_get(invocation->call.json, "cursor"));
    if (cursor.ptr) {
        respond(exchange, cursor);
    } else {
        leave_workspace(exchange);
    }
}

static void list_pages(struct exchange *exchange, struct str cursor)
{
    struct arena *arena = exchange->request->arena;
    struct walk *walk = exchange->state;
    struct json *arguments = uri_arguments(arena, (struct page_address){walk->workspace, STR_NONE});
    if (cursor.len) {
        json_put_text(arena, arguments, "cursor", cursor);
    }
    invoke(exchange_prepare(exchange, LIST_TOOL, arguments, on_pages));
}

static void leave_workspace(struct exchange *exchange)
{
    struct walk *walk = exchange->state;
    if (!walk->tour.is_known) {
        tour_ask(exchange, WORKSPACES_AT_ONCE,
                 listing_cursor(exchange->request->arena, walk->workspace), leave_workspace);
    } else if (walk->tour.next && walk->resources->count < ENOUGH_RESOURCES) {
        walk->workspace = tour_take(&walk->tour);
        list_pages(exchange, STR_NONE);
    } else {
        respond(exchange, walk->tour.next || walk->tour.cursor.ptr ? STR("") : STR_NONE);
    }
}

void resources_list(struct exchange *exchange)
{
    struct arena *arena = exchange->request->arena;
    const struct caller *caller = &exchange->caller;
    struct str cursor = json_text(json_get(exchange->message.params, "cursor"));
    if (gather_resumes(exchange, GATHER_RESOURCES)) {
        return;
    }
    if (cursor.len && !str_find(cursor, STR("/"))) {
        method_fail(exchange, 200, RPC_INVALID_PARAMS, "This is not a cursor of resources/list.");
        return;
    }
    struct walk *walk = exchange->state = ARENA_NEW(arena, struct walk);
    walk->resources = json_new(arena, JSON_ARRAY);
    walk->workspace = cursor.len ? str_cut(&cursor, '/') : STR("");
    walk->tour.is_known = !gate_lists(caller, registry_find(WORKSPACES_TOOL));
    if (!resources_are_offered(caller) || !gate_lists(caller, registry_find(LIST_TOOL))) {
        respond(exchange, STR_NONE);
    } else if (caller->endpoint->is_pinned) {
        walk->tour.is_known = true;
        list_pages(exchange, cursor);
    } else if (cursor.len) {
        list_pages(exchange, cursor);
    } else {
        leave_workspace(exchange);
    }
}
