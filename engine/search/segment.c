#include "search/segment.h"

#define SEND_BYTES (256 << 10)
#define ROW_BYTES 64 /* roughly what a row costs us beside its postings */
#define FEW_POSTINGS 24

struct segment_writer segment_begin(struct db *db, struct uuid collection, struct str chunks)
{
    int64_t first = INT64_MAX;
    int64_t last = 0;
    bool is_run = true;
    for (size_t at = 0; at < chunks.len; at += CHUNK_ID_BYTES) {
        int64_t chunk = unpack_int64(chunks.ptr + at);
        is_run &= at == 0 || chunk == last + 1;
        first = chunk < first ? chunk : first;
        last = chunk > last ? chunk : last;
    }
    struct db_rows created = db_query(
        db,
        "INSERT INTO search_segments (collection, size, first_chunk, last_chunk, is_run, chunks)"
        " VALUES ($1, $2, $3, $4, $5, $6) RETURNING id",
        db_uuid(collection), db_int((int64_t)(chunks.len / CHUNK_ID_BYTES)), db_int(first),
        db_int(last), db_bool(is_run), db_bytes(chunks));
    return (struct segment_writer){db, collection, db_get_int(created, 0, 0),
                                   .unsent.cells.arena = arena_new()};
}

/* Most lists are too short to repay clearing a table of counts. */
static void sort_by_impact(struct posting *sorted, const struct posting *postings, size_t count)
{
    if (count <= FEW_POSTINGS) {
        for (size_t i = 0; i < count; i++) {
            size_t at = i;
            for (; at && sorted[at - 1].impact < postings[i].impact; at--) {
                sorted[at] = sorted[at - 1];
            }
            sorted[at] = postings[i];
        }
        return;
    }
    uint32_t ends[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        ends[postings[i].impact]++;
    }
    for (int impact = UINT8_MAX - 1; impact >= 0; impact--) {
        ends[impact] += ends[impact + 1];
    }
    while (count--) {
        sorted[--ends[postings[count].impact]] = postings[count];
    }
}

static void send_rows(struct segment_writer *writer)
{
    db_query(writer->db, "INSERT INTO search_postings SELECT $1, unnest($3), $2, unnest($4)",
             db_uuid(writer->collection), db_int(writer->id), db_ints(&writer->unsent, 0),
             db_blobs(&writer->unsent, 1));
    arena_free(writer->unsent.cells.arena);
}

void segment_add(struct segment_writer *writer, int64_t term, const struct posting *postings,
                 size_t count)
{
    size_t size = count * sizeof *postings;
    struct posting *sorted = arena_alloc(writer->unsent.cells.arena, size);
    sort_by_impact(sorted, postings, count);
    db_table_add(&writer->unsent, db_int(term), db_bytes((struct str){(const char *)sorted, size}));
    writer->bytes += size + ROW_BYTES;
    writer->unsent_bytes += size + ROW_BYTES;
    if (writer->unsent_bytes >= SEND_BYTES) {
        send_rows(writer);
        writer->unsent = (struct db_table){.cells.arena = arena_new()};
        writer->unsent_bytes = 0;
    }
}

void segment_end(struct segment_writer *writer)
{
    send_rows(writer);
    db_query(writer->db, "UPDATE search_segments SET bytes = $3 WHERE collection = $1 AND id = $2",
             db_uuid(writer->collection), db_int(writer->id), db_int((int64_t)writer->bytes));
}
