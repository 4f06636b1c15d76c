/* A connected repository or site. */
#pragma once

#include "base/json.h"
#include "db/db.h"

#define SOURCE_TOKEN_CONTEXT "source token "
#define SOURCES_PER_WORKSPACE 50
/* In the history of the pages that a sync writes. */
#define SOURCE_ACTION "sync"
#define SOURCE_IS_EXPOSED                                                                          \
    "The source is private or on an intranet, and anyone can search this workspace. An owner can " \
    "allow such a "                                                                                \
    "mirror on the console's Sources page."

/* sql/023_sources.sql explains the members. */
struct source {
    struct uuid id; /* nil if there is no such source */
    struct uuid workspace;
    struct str name;
    struct str url;
    struct str scope;
    struct str sitemaps;

    struct str api; /* absent for a site */
    struct str repository;
    struct str ref;
    struct str folder;
    struct str token;
    bool has_lost_token; /* no key opens it */
    bool is_private;

    bool is_backed;
    struct uuid user; /* who stands behind it */
    struct uuid app;

    struct str mirror_to;
    int64_t period_s;
    bool is_due;
    bool is_syncing;
    int64_t run;
    int64_t found;
    int64_t waits;
};

struct source source_by_id(struct db *db, struct uuid id);
/* By its name, id or URL. */
struct source source_by_name(struct db *db, struct uuid workspace, struct str name);
/* For a transaction that changes it or its pages. Take any lock on pages first. */
struct source source_lock(struct db *db, struct uuid id);
/* False if its name or URL is taken. */
bool source_add(struct db *db, struct source *source, struct uuid grant);
/* An empty one removes it. */
void source_set_token(struct db *db, const struct source *source, struct str token);
void source_set_private(struct db *db, const struct source *source, bool is_private);
/*
 * The names of the private repositories that a public workspace mirrors without an owner's leave;
 * absent if there is none. `id` may be nil. Ask after a change, with the pages locked.
 */
struct str sources_exposed(struct db *db, struct uuid workspace, struct uuid id);

struct page_author;

/* Stops mirroring. The pages become ordinary ones, or with an author are deleted. */
void source_release(struct db *db, const struct source *source, const struct page_author *deleter);
void source_remove(struct db *db, const struct source *source, const struct page_author *deleter);

/* An object for each source, or for the one with this id, with the state of its mirror. */
struct json *sources_describe(struct db *db, struct uuid workspace, struct uuid id,
                              int64_t max_problems);
