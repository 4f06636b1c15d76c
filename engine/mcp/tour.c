#include "mcp/tour.h"

static void on_workspaces(struct invocation *invocation)
{
    struct exchange *exchange = exchange_of(invocation);
    struct tour *tour = exchange->state;
    if (!method_failed(exchange)) {
        tour->is_known = true;
        tour->next = json_first(json_get(invocation->call.json, "workspaces"));
        tour->cursor = json_text(json_get(invocation->call.json, "cursor"));
        tour->go_on(exchange);
    }
}

void tour_ask(struct exchange *exchange, int limit, struct str cursor,
              void (*go_on)(struct exchange *exchange))
{
    struct arena *arena = exchange->request->arena;
    struct tour *tour = exchange->state;
    tour->go_on = go_on;
    struct json *arguments = json_new(arena, JSON_OBJECT);
    json_put_int(arena, arguments, "limit", limit);
    json_put_text(arena, arguments, "cursor", cursor);
    invoke(exchange_prepare(exchange, WORKSPACES_TOOL, arguments, on_workspaces));
}

struct str tour_take(struct tour *tour)
{
    struct str slug = json_text(json_get(tour->next, "slug"));
    tour->next = tour->next->next;
    return slug;
}
