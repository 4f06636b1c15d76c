/* The links that the database knows of, and where they lead. */
#pragma once

#include "db/db.h"
#include "db/table.h"
#include "pages/link_address.h"

/* Start with {.pages.cells.arena = arena, .links.cells.arena = arena}. */
struct link_update {
    struct db_table pages;
    struct db_table links;
};

/* For the store: what page_links is to hold for a page. Nothing is written until links_save(). */
void links_collect(struct link_update *update, int64_t page, struct str path, struct str body,
                   bool is_new);
void links_save(struct db *db, struct uuid workspace, const struct link_update *update);

/* Which part of an address found it. The numbers are those of link_target(). */
enum link_way {
    WAY_NONE,
    WAY_TARGET,
    WAY_FALLBACK,
    WAY_NAME,
    WAY_LABEL,
    WAY_REDIRECT,
};

struct link_end {
    struct str path; /* absent if the link leads nowhere */
    enum link_way way;
    bool is_media;
    bool is_by_folder; /* the link names the folder whose index page this is */
};

/* Reads link_target()'s columns, which begin at `column`. */
struct link_end link_end_of(struct db_rows rows, int row, int column);
/* Where each address leads now. */
struct link_end *links_resolve(struct db *db, struct uuid workspace,
                               const struct link_address *addresses, size_t count);
