/*
 * Scores chunks from their postings. Lists hold the highest impacts first, so reading only the head
 * of a common word's list loses little, and the cost of a query is bounded whatever its words.
 */
#include "base/embed.h"
#include "db/table.h"
#include "search/format.h"
#include "search/query.h"

#include <math.h>
#include <stdlib.h>

#define POSTINGS_PER_QUERY 48000
#define POSTINGS_PER_STATEMENT 400000
/* What is read of a word that stands alone, or that is in so many chunks that it tells little. */
#define SHORT_HEAD 2048
#define COMMON_SHARE 8
#define MOST_CANDIDATES 512
#define MOST_PHRASE_CANDIDATES 16384
#define MILLION 1000000

EMBED(search_candidates_sql, "engine/search/candidates.sql");

enum segment_column {
    SEGMENT_ID,
    SEGMENT_SIZE
};
enum list_column {
    LIST_SEGMENT,
    LIST_NUMBER,
    LIST_POSTINGS
};

struct tally {
    float score;
    uint32_t required; /* how many of the required terms it has */
};

struct scan {
    struct query *query;
    struct candidates kept; /* a heap, with the worst on top */
    size_t capacity;
    struct tally *tallies; /* by place; all zero between segments */
    uint16_t *touched;
};

/* Ties go the same way whatever the order of arrival, so that a cursor can be trusted. */
static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->score != b->score) {
        return a->score < b->score ? 1 : -1;
    }
    return a->holder != b->holder ? (a->holder > b->holder) - (a->holder < b->holder)
                                  : a->place - b->place;
}

static void replace_worst(struct candidates *heap, struct candidate candidate)
{
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < heap->count && best_first(&heap->best[child + 1], &heap->best[child]) > 0;
        if (best_first(&heap->best[child], &candidate) < 0) {
            break;
        }
        heap->best[at] = heap->best[child];
    }
    heap->best[at] = candidate;
}

static void offer(struct scan *scan, struct tally tally, int64_t holder, int32_t place)
{
    struct candidates *heap = &scan->kept;
    struct candidate candidate = {tally.score, place, holder};
    if (tally.required < scan->query->required || (tally.score == 0 && !scan->query->pairs)) {
        return;
    }
    if (heap->count == scan->capacity) {
        heap->has_dropped = true;
        if (best_first(&candidate, &heap->best[0]) < 0) {
            replace_worst(heap, candidate);
        }
        return;
    }
    size_t at = heap->count++;
    for (; at && best_first(&heap->best[(at - 1) / 2], &candidate) < 0; at = (at - 1) / 2) {
        heap->best[at] = heap->best[(at - 1) / 2];
    }
    heap->best[at] = candidate;
}

static void add_to_tally(struct tally *tally, const struct query_term *term, uint8_t impact)
{
    tally->score += term->weight * (float)impact;
    tally->required += term->is_required;
}

static void scan_pending(struct scan *scan)
{
    const struct buf *list = &scan->query->census.pending_hits;
    const struct pending_hit *hits = BUF_ITEMS(list, struct pending_hit);
    size_t count = BUF_COUNT(list, struct pending_hit);
    struct tally tally = {0};
    for (size_t i = 0; i < count; i++) {
        add_to_tally(&tally, query_term(scan->query, hits[i].number), hits[i].impact);
        if (i + 1 == count || hits[i + 1].chunk != hits[i].chunk) {
            offer(scan, tally, hits[i].chunk, -1);
            tally = (struct tally){0};
        }
    }
}

static void scan_segment(struct scan *scan, int64_t segment, struct db_rows lists)
{
    size_t touched = 0;
    for (int row = 0; row < lists.count; row++) {
        if (db_get_int(lists, row, LIST_SEGMENT) != segment) {
            continue;
        }
        const struct query_term term =
            *query_term(scan->query, db_get_int(lists, row, LIST_NUMBER));
        struct str packed = db_get_text(lists, row, LIST_POSTINGS);
        const struct posting *postings = (const struct posting *)packed.ptr;
        for (size_t i = 0; i < packed.len / sizeof *postings; i++) {
            struct tally *tally = &scan->tallies[posting_place(postings[i])];
            scan->touched[touched] = (uint16_t)posting_place(postings[i]);
            touched += (tally->score == 0) & (tally->required == 0);
            add_to_tally(tally, &term, postings[i].impact);
        }
    }
    for (size_t i = 0; i < touched; i++) {
        struct tally *tally = &scan->tallies[scan->touched[i]];
        if (!scan->kept.has_dropped || tally->score >= scan->kept.best[0].score) {
            offer(scan, *tally, segment, scan->touched[i]);
        }
        *tally = (struct tally){0};
    }
}

static int64_t head_of(const struct query *query, size_t number, int64_t chunks, int64_t cap)
{
    int64_t count = query->census.chunks_with[number];
    /* The few chunks that pass a filter may lie anywhere in a list. */
    if (query->required && (!query->pairs || query_term(query, number)->is_required)) {
        return count;
    }
    if (term_set_count(&query->terms) == 1 || count > chunks / COMMON_SHARE) {
        cap = cap < SHORT_HEAD ? cap : SHORT_HEAD;
    }
    return count < cap ? count : cap;
}

static int64_t total_of_heads(const struct query *query, int64_t chunks, int64_t cap)
{
    int64_t total = 0;
    for (size_t number = 0; number < term_set_count(&query->terms); number++) {
        total += head_of(query, number, chunks, cap);
    }
    return total;
}

/* A phrase's pairs narrow it far more than its common words, whose lists are long. */
static void release_common_words(struct query *query, int64_t chunks)
{
    for (size_t number = 0; number < term_set_count(&query->terms); number++) {
        struct query_term *term = query_term(query, number);
        int64_t count = query->census.chunks_with[number];
        if (term->is_required && term->weight > 0 && count > chunks / COMMON_SHARE &&
            count > SHORT_HEAD) {
            term->is_required = false;
            query->required--;
        }
    }
}

/* Weighs the terms, and says what share of each one's postings to read. Returns their total. */
static int64_t plan(struct query *query, int64_t chunks, struct db_table *shares)
{
    if (query->pairs) {
        release_common_words(query, chunks);
    }
    int64_t cap = POSTINGS_PER_QUERY;
    while (!query->required && total_of_heads(query, chunks, cap) > POSTINGS_PER_QUERY) {
        cap -= cap / 8;
    }
    for (size_t number = 0; number < term_set_count(&query->terms); number++) {
        int64_t count = query->census.chunks_with[number];
        query_term(query, number)->weight *= logf(((float)chunks + 1) / ((float)count + 0.5F));
        db_table_add(shares,
                     db_int(count ? MILLION * head_of(query, number, chunks, cap) / count : 0));
    }
    return total_of_heads(query, chunks, cap);
}

/* 0 if no term is required. */
static int64_t rarest_required(const struct query *query)
{
    int64_t term = 0;
    int64_t fewest = INT64_MAX;
    for (size_t number = 0; number < term_set_count(&query->terms); number++) {
        if (query_term(query, number)->is_required && query->census.chunks_with[number] < fewest) {
            term = term_set_at(&query->terms, number);
            fewest = query->census.chunks_with[number];
        }
    }
    return term;
}

struct candidates candidates_find(struct query *query)
{
    struct db *db = query->db;
    struct arena *arena = db->arena;
    struct db_rows segments =
        db_query(db, "SELECT id, size FROM search_segments WHERE collection = $1 ORDER BY id",
                 db_uuid(query->collection));
    int64_t chunks = query->census.pending_chunks;
    int64_t largest = 0;
    for (int row = 0; row < segments.count; row++) {
        int64_t size = db_get_int(segments, row, SEGMENT_SIZE);
        chunks += size;
        largest = size > largest ? size : largest;
    }
    struct db_table shares = {.cells.arena = arena};
    int statements = (int)(plan(query, chunks, &shares) / POSTINGS_PER_STATEMENT) + 1;
    struct db_value terms = query_terms_array(arena, &query->terms);

    struct scan scan = {query,
                        .capacity = query->phrases.len ? MOST_PHRASE_CANDIDATES : MOST_CANDIDATES,
                        .tallies = arena_calloc(arena, (size_t)largest, sizeof(struct tally)),
                        .touched = arena_alloc(arena, ((size_t)largest + 1) * sizeof(uint16_t))};
    scan.kept.best = arena_alloc(arena, scan.capacity * sizeof(struct candidate));
    scan_pending(&scan);
    for (int row = 0, step = (segments.count + statements - 1) / statements;
         row < segments.count;) {
        int end = row + step < segments.count ? row + step : segments.count;
        db->arena = arena_new();
        struct db_rows lists = db_query(
            db, search_candidates_sql, db_uuid(query->collection), terms, db_ints(&shares, 0),
            db_int(db_get_int(segments, row, SEGMENT_ID)),
            db_int(db_get_int(segments, end - 1, SEGMENT_ID)), db_int(rarest_required(query)));
        for (; row < end; row++) {
            scan_segment(&scan, db_get_int(segments, row, SEGMENT_ID), lists);
        }
        arena_free(db->arena);
    }
    db->arena = arena;
    qsort(scan.kept.best, scan.kept.count, sizeof(struct candidate), best_first);
    return scan.kept;
}
