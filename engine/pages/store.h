/*
 * The one way to change pages. It keeps them, their history, their links and the search index in
 * step. Call it inside a transaction, which then holds the pages' locks. Every change, a move and
 * a deletion too, adds a row to page_revisions.
 */
#pragma once

#include "db/db.h"

#define PAGE_MAX_BYTES ((size_t)4 << 20)
#define PAGE_IS_MIRRORED "the page is mirrored from a source, so change it there"
#define SUMMARY_MAX_BYTES 1024
/* Work on any number of pages saves about this much at a time, which bounds its memory. */
#define PAGE_BATCH_COUNT 200
#define PAGE_BATCH_BYTES ((size_t)2 << 20)

struct page_author {
    struct uuid workspace;
    struct uuid user; /* both are nil for the command line */
    struct uuid app;
    const char *action; /* the tool or command */
    bool is_load;       /* between search_load_begin() and search_load_end() */
    struct uuid source; /* of a sync, which changes that source's pages and no others */
};

enum page_outcome {
    PAGE_SAVED,
    PAGE_UNCHANGED, /* it has this body already, so there is no new revision */
    PAGE_CONFLICT,  /* it is not at base_revision, or not this author's, and was not written */
};

struct page_result {
    enum page_outcome outcome;
    int64_t id;       /* both are 0 if there is no such page */
    int64_t revision; /* the page's, after the call */
    bool is_mirrored; /* a source's, which is the reason for a conflict */
};

struct page_change {
    struct str path;       /* from path_of_page() */
    struct str body;       /* storable text, of PAGE_MAX_BYTES at most */
    int64_t base_revision; /* the one that this replaces; 0 to create the page */
    struct str summary;    /* may be absent */
    bool is_forced;        /* makes a revision even if the body is the same */
    int64_t restored_id;   /* the deleted page that a new one continues, or 0 */
    struct page_result result;
};

/*
 * Fills in each change's result, in a few statements however many there are. The paths must
 * differ. A conflict does not stop the others: for all or nothing, roll back.
 */
void pages_save(struct db *db, const struct page_author *author, struct page_change *changes,
                size_t count);
struct page_result page_save(struct db *db, const struct page_author *author,
                             struct page_change change);

struct page {
    int64_t id; /* 0 if there is no such page */
    int64_t revision;
    struct str body;
    bool is_mirrored; /* only its source's sync may change, move or delete it */
};

/* Reads a page to change it: until the transaction ends, nobody else can. */
struct page page_lock(struct db *db, struct uuid workspace, struct str path);
/* Only locks: the pages whose paths are the table's first column. */
struct db_table;
void pages_lock_each(struct db *db, struct uuid workspace, const struct db_table *paths);
/* Waits for the workspace's other writers and keeps them out. Call it before taking any lock. */
void pages_lock_all(struct db *db, struct uuid workspace);
/*
 * Keeps out that, and others who write several things: a path with no page has no row to lock, so
 * two of them could wait for each other. pages_save() calls it. Call it before writing media.
 */
void pages_lock_several(struct db *db, struct uuid workspace);

/* Takes a page from page_lock() out of `pages` and into deleted_pages. */
void page_delete(struct db *db, const struct page_author *author, struct str path,
                 struct str summary);
/*
 * Brings a deleted page back with its history, at `path` or, if that is absent, where it was.
 * A conflict has the id of the page that is in the way, or 0 if there is no such deleted page.
 */
struct page_result page_restore(struct db *db, const struct page_author *author, int64_t id,
                                struct str path);
