/*
 * Merges and weeds segments, a range of terms at a time. Terms are hashes, so equal ranges hold
 * equal shares.
 */
#include "base/embed.h"
#include "search/segment.h"

#define RANGE_BYTES (512 << 10)
#define GONE UINT16_MAX

EMBED(search_merge_read_sql, "engine/search/merge_read.sql");
EMBED(search_merge_weed_sql, "engine/search/merge_weed.sql");
EMBED(search_merge_range_sql, "engine/search/merge_range.sql");

enum segment_column {
    ID,
    BYTES,
    CHUNKS,
    ALIVE
};
enum range_column {
    TERM,
    SEGMENT,
    POSTINGS
};

struct source {
    int64_t id;
    uint16_t *new_places;
};

struct range {
    struct db_value from;
    struct db_value to;
};

static uint64_t ranges_for(uint64_t bytes)
{
    return bytes / RANGE_BYTES + 1;
}

static struct range range_at(uint64_t index, uint64_t ranges)
{
    uint64_t width = UINT64_MAX / ranges;
    int64_t from = (int64_t)((uint64_t)INT64_MIN + index * width);
    int64_t to = index + 1 == ranges ? INT64_MAX : (int64_t)((uint64_t)from + width - 1);
    return (struct range){db_int(from), db_int(to)};
}

/* Adds the segment's surviving chunks to the new one's. */
static struct source take_source(struct db_rows segments, int row, struct buf *survivors)
{
    struct str chunks = db_get_text(segments, row, CHUNKS);
    struct str alive = db_get_text(segments, row, ALIVE); /* absent if all are */
    size_t size = chunks.len / CHUNK_ID_BYTES;
    uint16_t *places = arena_calloc(survivors->arena, size, sizeof *places);
    for (size_t place = 0; place < size; place++) {
        places[place] = GONE;
        if (!alive.ptr || alive.ptr[place]) {
            places[place] = (uint16_t)(survivors->len / CHUNK_ID_BYTES);
            buf_add(survivors, (struct str){chunks.ptr + place * CHUNK_ID_BYTES, CHUNK_ID_BYTES});
        }
    }
    return (struct source){db_get_int(segments, row, ID), places};
}

static void merge_range(struct segment_writer *writer, const struct source *sources,
                        struct db_rows rows)
{
    struct buf merged = {.arena = writer->db->arena};
    for (int row = 0; row < rows.count; row++) {
        const struct source *source = sources;
        while (source->id != db_get_int(rows, row, SEGMENT)) {
            source++;
        }
        struct str packed = db_get_text(rows, row, POSTINGS);
        const struct posting *postings = (const struct posting *)packed.ptr;
        for (size_t i = 0; i < packed.len / sizeof *postings; i++) {
            uint16_t place = source->new_places[posting_place(postings[i])];
            if (place != GONE) {
                BUF_PUSH(&merged, posting_of(place, postings[i].impact));
            }
        }
        int64_t term = db_get_int(rows, row, TERM);
        if (merged.len && (row + 1 == rows.count || db_get_int(rows, row + 1, TERM) != term)) {
            segment_add(writer, term, BUF_ITEMS(&merged, struct posting),
                        BUF_COUNT(&merged, struct posting));
            merged.len = 0;
        }
    }
}

void segment_merge(struct db *db, struct uuid collection, struct db_value segments)
{
    struct arena *arena = db->arena;
    struct db_rows taken = db_query(db, search_merge_read_sql, db_uuid(collection), segments);
    db_query(db, "DELETE FROM search_segments WHERE collection = $1 AND id = ANY ($2)",
             db_uuid(collection), segments);
    struct source *sources = arena_calloc(arena, (size_t)taken.count, sizeof *sources);
    struct buf survivors = {.arena = arena};
    uint64_t bytes = 0;
    for (int row = 0; row < taken.count; row++) {
        sources[row] = take_source(taken, row, &survivors);
        bytes += (uint64_t)db_get_int(taken, row, BYTES);
    }
    if (!survivors.len) {
        db_query(db, "DELETE FROM search_postings WHERE segment = ANY ($1)", segments);
        return;
    }
    struct segment_writer writer = segment_begin(db, collection, buf_str(&survivors));
    for (uint64_t index = 0; index < ranges_for(bytes); index++) {
        struct range range = range_at(index, ranges_for(bytes));
        db->arena = arena_new();
        merge_range(&writer, sources,
                    db_query(db, search_merge_range_sql, segments, range.from, range.to));
        arena_free(db->arena);
    }
    db->arena = arena;
    segment_end(&writer);
}

static void weed_range(struct db *db, struct uuid collection, struct source source,
                       struct range range)
{
    struct db_rows rows = db_query(db,
                                   "SELECT term, segment, postings FROM search_postings"
                                   " WHERE segment = $1 AND term BETWEEN $2 AND $3",
                                   db_int(source.id), range.from, range.to);
    struct db_table weeded = {.cells.arena = db->arena};
    struct buf kept = {.arena = db->arena};
    for (int row = 0; row < rows.count; row++) {
        struct str packed = db_get_text(rows, row, POSTINGS);
        const struct posting *postings = (const struct posting *)packed.ptr;
        kept.len = 0;
        for (size_t i = 0; i < packed.len / sizeof *postings; i++) {
            if (source.new_places[posting_place(postings[i])] != GONE) {
                BUF_PUSH(&kept, postings[i]);
            }
        }
        if (kept.len < packed.len) {
            db_table_add(&weeded, db_int(db_get_int(rows, row, TERM)),
                         db_bytes(arena_copy(db->arena, buf_str(&kept))));
        }
    }
    if (db_table_count(&weeded)) {
        db_query(db, search_merge_weed_sql, db_uuid(collection), db_int(source.id),
                 db_ints(&weeded, 0), db_blobs(&weeded, 1));
    }
}

void segment_weed(struct db *db, struct uuid collection, struct db_value segment)
{
    struct arena *arena = db->arena;
    struct db_rows read = db_query(db, search_merge_read_sql, db_uuid(collection),
                                   db_array(arena, segment, &segment, 1, 1));
    struct buf survivors = {.arena = arena};
    struct source source = take_source(read, 0, &survivors);
    bool has_lost = survivors.len < db_get_text(read, 0, CHUNKS).len;
    uint64_t ranges = has_lost ? ranges_for((uint64_t)db_get_int(read, 0, BYTES)) : 0;
    for (uint64_t index = 0; index < ranges; index++) {
        db->arena = arena_new();
        weed_range(db, collection, source, range_at(index, ranges));
        arena_free(db->arena);
    }
    db->arena = arena;
    db_query(db, "UPDATE search_segments SET weeded = removed WHERE collection = $1 AND id = $2",
             db_uuid(collection), segment);
}
