/* Inverts pending chunks: from each chunk's terms to each term's chunks. */
#include "base/embed.h"
#include "search/segment.h"
#include "search/weigh.h"

#include <stdalign.h>
#include <stdlib.h>

#define PIECE_CHANGES 256
#define FIRST_BLOCK_POSTINGS 5
/* So large that malloc maps it apart, and hands it back when the fold ends. */
#define SLAB_BYTES (1 << 20)

EMBED(search_fold_take_sql, "engine/search/fold_take.sql");

enum column {
    CHUNK,
    TERMS,
    PATH,
    TITLE,
    HEADING_PATH,
    BODY
};

/* A list grows by half at a time and is never copied, so a fold holds little but its postings. */
struct block {
    struct block *previous;
    size_t start; /* in the list */
    struct posting postings[];
};

struct list {
    int64_t term;
    uint32_t count;
    uint32_t capacity;
    struct posting *next;
    struct block *last;
};

struct fold {
    struct arena *arena;
    struct term_set terms;
    struct buf lists; /* by the term's number */
    struct buf chunks;
    char *slab;
    size_t slab_left;
};

static int by_term(const void *left, const void *right)
{
    const struct list *a = left;
    const struct list *b = right;
    return (a->term > b->term) - (a->term < b->term);
}

static struct block *new_block(struct fold *fold, size_t postings)
{
    size_t size = sizeof(struct block) + postings * sizeof(struct posting);
    size += -size % alignof(struct block);
    if (size > fold->slab_left) {
        fold->slab = arena_alloc(fold->arena, SLAB_BYTES);
        fold->slab_left = SLAB_BYTES;
    }
    fold->slab_left -= size;
    return (struct block *)(fold->slab + fold->slab_left);
}

static void add_posting(struct fold *fold, int64_t term, struct posting posting)
{
    size_t number = term_set_add(&fold->terms, term);
    if (number == BUF_COUNT(&fold->lists, struct list)) {
        BUF_PUSH(&fold->lists, ((struct list){.term = term}));
    }
    struct list *list = &BUF_ITEMS(&fold->lists, struct list)[number];
    if (list->count == list->capacity) {
        uint32_t more = FIRST_BLOCK_POSTINGS + list->count / 2;
        struct block *block = new_block(fold, more);
        block->previous = list->last;
        block->start = list->count;
        list->last = block;
        list->next = block->postings;
        list->capacity += more;
    }
    *list->next++ = posting;
    list->count++;
}

static void add_chunk(struct fold *fold, int64_t id, struct str packed)
{
    size_t place = fold->chunks.len / CHUNK_ID_BYTES;
    pack_int64(&fold->chunks, id);
    for (size_t at = 0; at < packed.len; at += PENDING_TERM_BYTES) {
        add_posting(fold, unpack_int64(packed.ptr + at),
                    posting_of(place, (uint8_t)packed.ptr[at + PENDING_TERM_BYTES - 1]));
    }
}

static void add_piece(struct fold *fold, struct arena *arena, struct db_rows rows)
{
    struct weights weights = weights_new(arena);
    int64_t removed = 0;
    for (int row = 0; row < rows.count; row++) {
        int64_t id = db_get_int(rows, row, CHUNK);
        struct str packed = db_get_text(rows, row, TERMS);
        struct search_hit chunk = {db_get_text(rows, row, PATH), db_get_text(rows, row, TITLE),
                                   db_get_text(rows, row, HEADING_PATH),
                                   .text = db_get_text(rows, row, BODY)};
        if (!packed.ptr) {
            removed = id;
        } else if (id != removed) {
            add_chunk(fold, id, chunk.path.ptr ? weigh_packed(&weights, &chunk) : packed);
        }
    }
}

static void gather(const struct list *list, struct posting *postings)
{
    size_t end = list->count;
    for (const struct block *block = list->last; block; block = block->previous) {
        memcpy(postings + block->start, block->postings, (end - block->start) * sizeof *postings);
        end = block->start;
    }
}

static void write_segment(struct db *db, struct uuid collection, const struct fold *fold)
{
    struct list *lists = BUF_ITEMS(&fold->lists, struct list);
    struct posting *postings =
        arena_alloc(fold->arena, fold->chunks.len / CHUNK_ID_BYTES * sizeof *postings);
    /* In order, each insert lands beside the last one in both indexes. */
    qsort(lists, term_set_count(&fold->terms), sizeof *lists, by_term);
    struct segment_writer writer = segment_begin(db, collection, buf_str(&fold->chunks));
    for (size_t i = 0; i < term_set_count(&fold->terms); i++) {
        gather(&lists[i], postings);
        segment_add(&writer, lists[i].term, postings, lists[i].count);
    }
    segment_end(&writer);
}

int64_t segment_fold(struct db *db, struct uuid collection, int64_t most_changes)
{
    struct arena *arena = db->arena;
    struct fold fold = {arena, .terms.terms.arena = arena, .lists.arena = arena,
                        .chunks.arena = arena};
    buf_grow(&fold.lists, 0);
    int64_t taken = 0;
    for (int64_t after = 0, last = -1; last && taken < most_changes; after = last) {
        int64_t wanted =
            most_changes - taken < PIECE_CHANGES ? most_changes - taken : PIECE_CHANGES;
        db->arena = arena_new();
        struct db_rows rows =
            db_query(db, search_fold_take_sql, db_uuid(collection), db_int(after), db_int(wanted));
        add_piece(&fold, db->arena, rows);
        taken += rows.count;
        last = db_get_int(rows, (int)wanted - 1, CHUNK);
        arena_free(db->arena);
    }
    db->arena = arena;
    if (fold.chunks.len) {
        write_segment(db, collection, &fold);
    }
    return taken;
}
