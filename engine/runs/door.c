#include "runs/door.h"

#include "jobs/presence.h"
#include "link/workers.h"

static struct str door_of(struct arena *arena, const struct wire_endpoint *endpoint)
{
    return endpoint->pattern.len ? arena_printf(arena, "%.*s %.*s", STR_FMT(endpoint->issuer),
                                                STR_FMT(endpoint->pattern))
                                 : endpoint->url;
}

/* A call may come from a worker that a reload has retired, so it changes no row that is there. */
struct str run_door_open(struct call *call, struct db *db)
{
    const struct wire_endpoint *endpoint = call->endpoint;
    struct str door = door_of(call->arena, endpoint);
    db_query(db,
             "INSERT INTO run_doors VALUES ($1, coalesce($2, ''), coalesce($3, ''), $4)"
             " ON CONFLICT (door) DO UPDATE SET door = excluded.door",
             db_text(door), db_text(endpoint->toolsets), db_text(endpoint->deny_tools),
             db_bool(endpoint->audit_mode));
    return door;
}

/* Of two members with one name Postgres keeps the last, which is the latest worker's. */
static const struct json *gather_doors(struct arena *arena)
{
    struct buf endpoints = {.arena = arena};
    workers_list_endpoints(&endpoints);
    struct json *doors = json_new(arena, JSON_OBJECT);
    for (size_t left = BUF_COUNT(&endpoints, void *); left > 0; left--) {
        const struct wire_endpoint *endpoint =
            &BUF_ITEMS(&endpoints, struct link_endpoint *)[left - 1]->settings;
        if (endpoint->surface == WIRE_SURFACE_MCP || endpoint->surface == WIRE_SURFACE_API) {
            struct json *limits = json_push(doors, json_new(arena, JSON_OBJECT));
            limits->key = door_of(arena, endpoint);
            json_put_text(arena, limits, "toolsets", endpoint->toolsets);
            json_put_text(arena, limits, "deny_tools", endpoint->deny_tools);
            json_put_bool(arena, limits, "audit_mode", endpoint->audit_mode);
        }
    }
    return endpoints.len ? doors : NULL;
}

void run_doors_announce(void)
{
    static struct presence presence = {.kind = "doors", .gather = gather_doors};
    presence_tell(&presence, NULL);
}
