/* Writing: compares a document's chunks with those held, and records the difference. */
#include "base/crypto.h"
#include "base/embed.h"
#include "db/defer.h"
#include "db/table.h"
#include "search/weigh.h"

#include <xxhash.h>

/* One job is asked for in about this many changed chunks, which spares writers any counting. */
#define CHANGES_PER_JOB 64

EMBED(search_index_held_sql, "engine/search/index_held.sql");
EMBED(search_index_change_sql, "engine/search/index_change.sql");

enum held_column {
    HELD_ORDINAL,
    HELD_ID,
    HELD_DIGEST
};

struct change {
    struct arena *arena;
    struct weights weights;
    bool is_load;
    struct term_set digests; /* of the document in hand */
    struct db_table added;
    struct db_table removed;
};

static int64_t digest_of(const struct search_hit *chunk)
{
    const struct str texts[] = {chunk->path, chunk->title, chunk->heading_path, chunk->text};
    uint64_t digest = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        digest = XXH3_64bits_withSeed(texts[i].ptr, texts[i].len, digest);
    }
    return (int64_t)digest;
}

/* `held` are this document's rows. A chunk that it has twice is indexed once. */
static void compare(struct change *change, const struct search_document *document,
                    struct db_rows held)
{
    term_set_clear(&change->digests);
    for (int row = 0; row < held.count; row++) {
        term_set_add(&change->digests, db_get_int(held, row, HELD_DIGEST));
    }
    bool *is_kept = arena_calloc(change->arena, (size_t)held.count, sizeof *is_kept);
    for (const struct search_chunk *next = document->chunks; next; next = next->next) {
        struct search_hit chunk = {document->path, document->title, next->heading_path,
                                   .text = next->text};
        int64_t digest = digest_of(&chunk);
        size_t known = term_set_count(&change->digests);
        size_t number = term_set_add(&change->digests, digest);
        if (number < (size_t)held.count) {
            is_kept[number] = true;
        } else if (number == known) {
            db_table_add(
                &change->added, db_int(document->id), db_int(digest), db_text(chunk.path),
                db_text(chunk.title), db_text(chunk.heading_path), db_text(chunk.text),
                db_bytes(change->is_load ? STR("") : weigh_packed(&change->weights, &chunk)));
        }
    }
    for (int row = 0; row < held.count; row++) {
        if (!is_kept[row]) {
            db_table_add(&change->removed, db_int(db_get_int(held, row, HELD_ID)));
        }
    }
}

static void record(struct db *db, struct uuid collection, const struct change *change)
{
    const struct db_table *added = &change->added;
    size_t changes = db_table_count(added) + db_table_count(&change->removed);
    if (changes) {
        db_defer(db, search_index_change_sql, db_uuid(collection), db_ints(&change->removed, 0),
                 db_ints(added, 0), db_ints(added, 1), db_texts(added, 2), db_texts(added, 3),
                 db_texts(added, 4), db_texts(added, 5), db_blobs(added, 6));
    }
    uint8_t chance;
    crypto_random(&chance, sizeof chance);
    if (chance % CHANGES_PER_JOB < changes || change->is_load) {
        job_enqueue(db, &search_job, uuid_to_text(db->arena, collection), 0);
    }
}

void search_index(struct db *db, struct uuid collection, const struct search_document *documents,
                  size_t count, bool is_load)
{
    struct arena *arena = db->arena;
    struct change change = {arena,
                            weights_new(arena),
                            is_load,
                            .digests.terms.arena = arena,
                            .added.cells.arena = arena,
                            .removed.cells.arena = arena};
    struct db_table ids = {.cells.arena = arena};
    bool are_all_new = true;
    for (size_t i = 0; i < count; i++) {
        db_table_add(&ids, db_int(documents[i].id));
        are_all_new &= documents[i].is_new;
    }
    struct db_rows all =
        are_all_new ? (struct db_rows){0} : db_query(db, search_index_held_sql, db_ints(&ids, 0));
    int row = 0;
    for (size_t i = 0; i < count; i++) {
        struct db_rows held = {.result = all.result, .first_row = row};
        for (; db_get_int(all, row, HELD_ORDINAL) == (int64_t)i + 1; row++) {
            held.count++;
        }
        compare(&change, &documents[i], held);
    }
    record(db, collection, &change);
}
