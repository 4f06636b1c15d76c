/* The search index: Postgres full text over a page's chunks. */
#pragma once

#include "db/db.h"
#include "tools/pages/outline.h"
#include "tools/pages/path.h"

/* Replaces what the index holds for a page. For the store, inside its transaction. */
void index_page(struct db *db, struct uuid workspace, int64_t page, struct str title,
                const struct outline *outline);

struct index_query {
    struct uuid workspace;
    struct str text;
    struct subtree under;
    int64_t skip;
    int64_t limit;
};

enum index_column {
    INDEX_PATH,
    INDEX_TITLE,
    INDEX_HEADING_PATH,
    INDEX_CHUNK_TEXT,
};

#define INDEX_MODE "fulltext"

/* Best first. Any of the words may match; rare ones, titles and headings count most. */
struct db_rows index_search(struct db *db, const struct index_query *query);
