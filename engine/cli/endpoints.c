#include "cli/endpoints.h"

#include "cli/announced.h"
#include "gate/registry.h"
#include "oauth/audience.h"
#include "runs/door.h"

/* For the command line, which has no link to nginx. */
static void store_default_resource(struct db_pipeline *upkeep, const struct link_endpoint *endpoint)
{
    struct arena *arena = arena_new();
    struct str url = STR_NONE;
    for (; endpoint && !url.ptr; endpoint = endpoint->next) {
        url = audience_resolve(arena, endpoint, STR_NONE);
    }
    if (url.ptr) {
        struct db_value value = db_text(url);
        db_pipeline_send(upkeep, "UPDATE settings SET default_resource = $1", &value, 1, NULL,
                         NULL);
    }
    arena_free(arena);
}

void endpoints_take(struct db_pipeline *upkeep, const struct link_endpoint *endpoint)
{
    store_default_resource(upkeep, endpoint);
    announced_store(upkeep, endpoint);
    run_doors_announce();
    for (; endpoint; endpoint = endpoint->next) {
        if (endpoint->settings.surface == WIRE_SURFACE_MCP ||
            endpoint->settings.surface == WIRE_SURFACE_API) {
            registry_check_endpoint(&endpoint->settings);
        }
        if (endpoint->settings.surface == WIRE_SURFACE_CONSOLE) {
            struct db_value url = db_text(endpoint->settings.url);
            db_pipeline_send(upkeep, "UPDATE settings SET console_url = $1", &url, 1, NULL, NULL);
        }
    }
}
