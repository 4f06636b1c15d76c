/* Making segments. Only weeding changes one. All of this runs under the collection's lock. */
#pragma once

#include "db/db.h"
#include "db/table.h"
#include "search/format.h"

struct segment_writer {
    struct db *db;
    struct uuid collection;
    int64_t id;
    struct db_table unsent;
    size_t unsent_bytes;
    size_t bytes;
};

/* `chunks` are packed ids, at least one. */
struct segment_writer segment_begin(struct db *db, struct uuid collection, struct str chunks);
/* Takes a term's postings in any order. */
void segment_add(struct segment_writer *writer, int64_t term, const struct posting *postings,
                 size_t count);
void segment_end(struct segment_writer *writer);

/* Turns the oldest pending changes into a segment, and says how many it took. */
int64_t segment_fold(struct db *db, struct uuid collection, int64_t most_changes);
/* Replaces the segments, an array of ids, by one that leaves out the chunks that are gone. */
void segment_merge(struct db *db, struct uuid collection, struct db_value segments);
/* Takes the chunks that are gone out of its postings. It writes only the lists that had them. */
void segment_weed(struct db *db, struct uuid collection, struct db_value segment);
