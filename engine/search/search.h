/* Ranked full-text search over collections of documents. docs/search.md explains the index. */
#pragma once

#include "db/db.h"
#include "jobs/jobs.h"

#define CHUNK_MAX_BYTES 2000

struct search_chunk {
    struct str heading_path; /* headings joined with " > " */
    struct str text;
    struct search_chunk *next;
};

/* Cuts the text into chunks, puts them at the end of a list, and returns its new end. */
struct search_chunk **search_add_chunks(struct arena *arena, struct search_chunk **end,
                                        struct str heading_path, struct str text);

struct search_document {
    int64_t id; /* unique across collections */
    struct str path;
    struct str title;
    const struct search_chunk *chunks;
    bool is_new; /* it is known that the index holds nothing of it */
};

/*
 * Replaces what the index holds for them. Call it in a transaction that holds their locks. They are
 * found as soon as it commits or, for a load, by the time that search_load_end() returns.
 */
void search_index(struct db *db, struct uuid collection, const struct search_document *documents,
                  size_t count, bool is_load);

/*
 * Takes a step towards leaving no trace of any chunk that has been removed, and says whether there
 * may be more. Call it outside a transaction.
 */
bool search_forget(struct db *db, struct uuid collection);

/* Between these two, a thread keeps the index in shape, in larger steps than the job takes. */
struct search_load *search_load_begin(const char *database_url, struct uuid collection);
/* Says that nothing more will be written, so the last fold can begin. */
void search_load_flush(struct search_load *load);
void search_load_end(struct search_load *load);

extern const struct job_kind search_job;

struct search_request {
    struct uuid collection;
    struct str text;
    struct str under; /* a document's path, or a folder's; empty for all */
    size_t wanted;
};

struct search_hit {
    struct str path;
    struct str title;
    struct str heading_path;
    struct str text;
    float score; /* for merging the hits of several collections */
};

struct search_results {
    const struct search_hit *hits; /* best first, in an order that does not depend on `wanted` */
    size_t count;
    struct str respelled; /* the words that no chunk has, for which a near one was taken */
    bool is_incomplete;   /* it stopped short of `wanted` with weaker matches unread */
    bool is_query_cut;    /* its last words were ignored */
    bool matched_no_word; /* any hits are only the nearest in meaning */
};

#define SEARCH_QUERY_CUT "The query is too long, so its last words were ignored. Split it."

bool search_has_phrase(struct str text);
/* Call it outside a transaction. */
struct search_results search_find(struct db *db, const struct search_request *request);
