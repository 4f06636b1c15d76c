#include "mcp/watches.h"

#include "mcp/changes.h"
#include "mcp/subscription.h"

#include <stdlib.h>

struct watch {
    struct watcher watcher;
    struct uuid workspace;
    struct str uri; /* absent for a list; those come last */
};

static bool is_watch_of(const struct watch *watch, const struct sight *sight)
{
    return str_eq(digest_str(&watch->watcher.topic), digest_str(&sight->topic));
}

void watches_replace(struct watches *watches, const struct outlook *outlook, bool new_is_news)
{
    size_t count = outlook->sight_count;
    size_t size = count * sizeof(struct watch);
    for (size_t i = 0; i < count; i++) {
        size += outlook->sights[i].uri.len;
    }
    struct watch *items = must_realloc(NULL, size);
    char *room = (char *)(items + count);
    for (size_t i = 0, kept = 0; i < count; i++) {
        const struct sight *sight = &outlook->sights[i];
        bool is_kept = kept < watches->count && is_watch_of(&watches->items[kept], sight);
        bool has_changed = is_kept ? watches->items[kept++].watcher.has_changed : new_is_news;
        items[i] = (struct watch){.watcher = {.topic = sight->topic, .has_changed = has_changed},
                                  .workspace = sight->workspace,
                                  .uri = str_place(&room, sight->uri)};
        changes_watch(&items[i].watcher);
    }
    watches_drop(watches);
    *watches = (struct watches){items, count};
}

void watches_drop(struct watches *watches)
{
    for (size_t i = 0; i < watches->count; i++) {
        changes_unwatch(&watches->items[i].watcher);
    }
    free(watches->items);
}

bool watches_stand(const struct watches *watches, const struct revoked *revoked, uint64_t epoch,
                   uint64_t counter)
{
    for (size_t i = 0; i < watches->count; i++) {
        if (!revoked_spares(revoked, epoch, counter, watches->items[i].workspace)) {
            return false;
        }
    }
    return true;
}

bool watches_have_lost(const struct watches *watches, const struct outlook *outlook)
{
    size_t kept = 0;
    for (size_t i = 0; i < outlook->sight_count && kept < watches->count; i++) {
        kept += is_watch_of(&watches->items[kept], &outlook->sights[i]);
    }
    return kept < watches->count;
}

void watches_add_uris(const struct watches *watches, struct arena *arena, struct json *uris)
{
    for (size_t i = 0; i < watches->count && watches->items[i].uri.ptr; i++) {
        json_push(uris, json_string(arena, arena_copy(arena, watches->items[i].uri)));
    }
}

void watches_write_news(struct watches *watches, struct str id, struct buf *out)
{
    bool list_has_changed = false;
    for (size_t i = 0; i < watches->count; i++) {
        struct watch *watch = &watches->items[i];
        if (watch->watcher.has_changed && watch->uri.ptr) {
            struct buf members = {0};
            buf_puts(&members, "\"uri\":");
            json_write_string(&members, watch->uri);
            subscription_write_notice(out, id, "resources/updated", buf_str(&members));
            buf_free(&members);
        }
        list_has_changed |= watch->watcher.has_changed && !watch->uri.ptr;
        watch->watcher.has_changed = false;
    }
    if (list_has_changed) {
        subscription_write_notice(out, id, "resources/list_changed", STR_NONE);
    }
}
