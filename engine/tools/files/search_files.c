/* Each share is a collection of its own, so one that the caller cannot reach sways no result. */
#include "files/confine.h"
#include "files/index.h"
#include "files/roots.h"
#include "gate/listing.h"
#include "search/search.h"

#define MAX_SKIP 500
#define HITS_PER_FILE 3

EMBED(search_files_sql, "engine/tools/files/search_files.sql");

enum column {
    SCANNED_AT,
    IS_UNREACHABLE,
    HOLDS_HIDDEN, /* dot-files have been turned off, and are not yet out of the index */
    FIRST_COUNT,
    IN_PART = FIRST_COUNT + 2,
    FIRST_OF_SHARE = FIRST_COUNT + 5,
};

struct source {
    struct share share;
    struct search_results found;
    size_t next;
};

static bool is_closed(const struct share *share)
{
    return !root_of(config_now(), share->dir);
}

static struct json *describe_index(struct arena *arena, struct db_rows rows, int row,
                                   const struct share *share)
{
    static const char *const counts[] = {"files_not_yet_indexed", "files_indexed_by_name_only",
                                         "files_indexed_in_part", "files_that_could_not_be_read",
                                         "folders_that_could_not_be_read"};
    struct json *entry = json_new(arena, JSON_OBJECT);
    struct str scanned_at = db_get_time(arena, rows, row, SCANNED_AT);
    json_put_text(arena, entry, "share", share->name);
    bool is_behind = !scanned_at.ptr || db_get_int(rows, row, FIRST_COUNT) ||
                     db_get_bool(rows, row, HOLDS_HIDDEN);
    json_put_text(arena, entry, "status",
                  is_closed(share) || db_get_bool(rows, row, IS_UNREACHABLE) ? STR("unreachable")
                  : is_behind                                                ? STR("indexing")
                                                                             : STR("complete"));
    json_put_text(arena, entry, "scanned_at", scanned_at);
    for (int i = 0; i < (int)COUNT_OF(counts); i++) {
        if (db_get_int(rows, row, FIRST_COUNT + i)) {
            json_put_int(arena, entry, counts[i], db_get_int(rows, row, FIRST_COUNT + i));
        }
    }
    if (db_get_int(rows, row, IN_PART)) {
        json_put_text(arena, entry, "note",
                      STR("Of the files indexed in part, only the first 2 MiB of text was "
                          "searched. read_file reaches the rest."));
    }
    return entry;
}

static bool is_offered(const struct source *source)
{
    const struct search_hit *hits = source->found.hits;
    for (size_t i = 0; i < source->next; i++) {
        if (str_eq(hits[i].path, hits[source->next].path)) {
            return false;
        }
    }
    return !path_is_hidden(&source->share, hits[source->next].path);
}

/* The source whose next file is the best. NULL when all are spent. */
static struct source *best_of(struct source *sources, int count)
{
    struct source *best = NULL;
    for (struct source *source = sources; source < sources + count; source++) {
        while (source->next < source->found.count && !is_offered(source)) {
            source->next++;
        }
        if (source->next < source->found.count &&
            (!best ||
             source->found.hits[source->next].score > best->found.hits[best->next].score)) {
            best = source;
        }
    }
    return best;
}

static size_t count_files(struct source source)
{
    size_t files = 0;
    for (; best_of(&source, 1); source.next++) {
        files++;
    }
    return files;
}

/* One long file can take many hits, so it asks again until there are files enough. */
static void find(struct db *db, struct source *source, struct search_request request)
{
    size_t files = request.wanted;
    request.collection = source->share.id;
    do {
        request.wanted *= HITS_PER_FILE;
        source->found = search_find(db, &request);
    } while (source->found.count == request.wanted && count_files(*source) < files);
}

static void list_hits(struct listing *listing, struct source *sources, int count, int64_t skip)
{
    struct arena *arena = listing->call->arena;
    struct source *source;
    for (int64_t place = 1; (source = best_of(sources, count)); place++) {
        const struct search_hit *hit = &source->found.hits[source->next++];
        struct json *entry = json_new(arena, JSON_OBJECT);
        json_put_text(arena, entry, "share", source->share.name);
        json_put_text(arena, entry, "path", hit->path);
        json_put_text(arena, entry, "chunk_text", hit->text);
        if (place > skip && !listing_add(listing, entry, arena_printf(arena, "%d", (int)place))) {
            break;
        }
    }
}

static bool read_request(struct call *call, struct search_request *request, int64_t *skip)
{
    struct str unused;
    struct str under = call_text(call, "under");
    const char *problem = path_parse(call->arena, under.ptr ? under : STR(""), &request->under);
    if (problem) {
        call_refuse(call, "invalid_arguments", "%s", problem);
    } else if (listing_number(call, skip, &unused) && *skip > MAX_SKIP) {
        listing_refuse_cursor(call);
    }
    request->text = call_text(call, "query");
    request->wanted = (size_t)(*skip + listing_rows_wanted(call));
    return !call->refusal;
}

static void run(struct call *call, struct db *db)
{
    struct arena *arena = call->arena;
    struct search_request request;
    int64_t skip = 0;
    if (!read_request(call, &request, &skip)) {
        return;
    }
    struct str typed = call_text(call, "share");
    struct str name = typed.len ? share_name(arena, typed) : STR_NONE;
    struct db_rows rows = db_query(db, search_files_sql, db_uuid(call->workspace.id),
                                   db_uuid(call->authority->user), db_text(name));
    if (typed.len && (!name.ptr || !rows.count)) {
        call_refuse(call, "not_found", "Share not found. list_shares gives the names.");
        return;
    }
    struct listing listing = listing_start(call, "results");
    struct source *sources = arena_calloc(arena, (size_t)rows.count, sizeof *sources);
    struct json *index = json_new(arena, JSON_ARRAY);
    for (int row = 0; row < rows.count; row++) {
        struct source *source = &sources[row];
        struct db_rows shares = rows;
        shares.first_column += FIRST_OF_SHARE;
        source->share = share_from_row(shares, row);
        index_hurry(source->share.id);
        if (!is_closed(&source->share) && !db_get_bool(rows, row, HOLDS_HIDDEN)) {
            find(db, source, request);
        }
        struct json *entry = json_push(index, describe_index(arena, rows, row, &source->share));
        if (source->found.respelled.len) {
            json_put_text(arena, entry, "words_taken_for_typos", source->found.respelled);
        }
        if (source->found.is_query_cut) {
            json_put_text(arena, entry, "query_cut", STR(SEARCH_QUERY_CUT));
        }
        if (source->found.is_incomplete) {
            json_put_text(arena, entry, "incomplete",
                          STR("Weaker matches were not read. Add a rarer word, or use `under`."));
        }
    }
    listing_put(&listing, "index", index);
    list_hits(&listing, sources, rows.count, skip);
    call->found_nothing = !listing.entries->count && !skip;
}

TOOL(files, search_files, .run = run);
