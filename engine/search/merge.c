/* Merges segments a range of terms at a time. Terms are hashes, so equal ranges hold equal shares.
 */
#include "base/embed.h"
#include "search/segment.h"

#define RANGE_BYTES (512 << 10)
#define GONE UINT16_MAX

EMBED(search_merge_take_sql, "engine/search/merge_take.sql");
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
    struct db_rows taken = db_query(db, search_merge_take_sql, db_uuid(collection), segments);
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
    uint64_t ranges = bytes / RANGE_BYTES + 1;
    uint64_t width = UINT64_MAX / ranges;
    for (uint64_t range = 0; range < ranges; range++) {
        int64_t from = (int64_t)((uint64_t)INT64_MIN + range * width);
        int64_t to = range + 1 == ranges ? INT64_MAX : (int64_t)((uint64_t)from + width - 1);
        db->arena = arena_new();
        merge_range(&writer, sources,
                    db_query(db, search_merge_range_sql, segments, db_int(from), db_int(to)));
        arena_free(db->arena);
    }
    db->arena = arena;
    segment_end(&writer);
}
