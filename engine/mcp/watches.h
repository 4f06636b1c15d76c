/* The pages and lists of pages that one stream watches. For the loop. */
#pragma once

#include "link/revoked.h"
#include "mcp/outlook.h"

/* Start with {0}. */
struct watches {
    struct watch *items; /* their URIs follow them, in one allocation */
    size_t count;
};

/* The sights include all that is watched now, in the same order, unless a session has changed. */
void watches_replace(struct watches *watches, const struct outlook *outlook, bool new_is_news);
void watches_drop(struct watches *watches);

/* Whether no revocation since that point touches their workspaces. */
bool watches_stand(const struct watches *watches, const struct revoked *revoked, uint64_t epoch,
                   uint64_t counter);
bool watches_have_lost(const struct watches *watches, const struct outlook *outlook);
void watches_add_uris(const struct watches *watches, struct arena *arena, struct json *uris);
/* Adds a notice for each change since it was last called. */
void watches_write_news(struct watches *watches, struct str id, struct buf *out);
