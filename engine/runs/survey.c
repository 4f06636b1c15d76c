#include "runs/survey.h"

#include "base/clock.h"
#include "base/embed.h"
#include "base/text.h"
#include "db/table.h"
#include "pages/links.h"
#include "pages/store.h"

#define MAX_KEPT_OF_A_KIND 2000
#define SHOWN_BYTES 255
#define SEARCH_DAYS 30
#define DAY_US INT64_C(86400000000)

EMBED(survey_searches_sql, "engine/runs/survey_searches.sql");

const char *const finding_names[FINDING_KINDS] = {
    "broken_link", "broken_anchor", "failed_search", "near_duplicate", "orphan", "stale"};

struct surveyed_page {
    struct str path;
    int64_t id;
    int64_t bytes;
    int64_t idle_days;
    bool is_read;
    bool is_linked;
    struct anchors anchors;
};

struct end {
    struct surveyed_page *page; /* NULL for a file, or a page that is newer than the survey */
    bool exists;
};

struct link {
    struct surveyed_page *from;
    const struct end *end;
    struct written_link written;
};

struct fragment {
    const struct surveyed_page *from;
    const struct surveyed_page *to;
    struct str text;
    bool is_wiki;
};

/* One reading of some pages. */
struct batch {
    struct arena *arena;
    struct buf links;
    struct buf addresses; /* those that are new, each with its place in `unknown` */
    struct buf unknown;
    struct names noted;
};

static bool is_under(const struct survey *survey, const struct surveyed_page *page)
{
    const struct subtree *under = &survey->under;
    return !under->page.len || str_eq(page->path, under->page) ||
           (str_compare(page->path, under->from) >= 0 && str_compare(page->path, under->to) < 0);
}

static struct json *finding_new(struct arena *arena, enum finding_kind kind,
                                const struct surveyed_page *page)
{
    struct json *finding = json_new(arena, JSON_OBJECT);
    json_put_text(arena, finding, "kind", str_from(finding_names[kind]));
    if (page) {
        json_put_text(arena, finding, "path", page->path);
    }
    return finding;
}

/* Counts one more, and says whether there is room to keep it. */
static bool counts(struct survey *survey, enum finding_kind kind)
{
    return survey->counts[kind]++ < MAX_KEPT_OF_A_KIND;
}

static void keep(struct survey *survey, enum finding_kind kind, const struct json *finding)
{
    survey->findings[kind].arena = survey->arena;
    BUF_PUSH(&survey->findings[kind], json_to_text(survey->arena, finding));
}

void survey_list(struct survey *survey, struct db *db)
{
    struct arena *arena = survey->arena;
    struct db_rows rows = db_query(db,
                                   "SELECT path, id, octet_length(body), updated_at FROM pages"
                                   " WHERE workspace_id = $1 ORDER BY path",
                                   db_uuid(survey->workspace));
    survey->count = (size_t)rows.count;
    survey->pages = arena_calloc(arena, survey->count, sizeof *survey->pages);
    survey->sketches = arena_calloc(arena, survey->count, sizeof *survey->sketches);
    survey->by_path.arena = survey->ends.arena = survey->fragments.arena = arena;
    for (int row = 0; row < rows.count; row++) {
        struct surveyed_page *page = &survey->pages[row];
        *page = (struct surveyed_page){
            .path = arena_copy(arena, db_get_text(rows, row, 0)),
            .id = db_get_int(rows, row, 1),
            .bytes = db_get_int(rows, row, 2),
            .idle_days = (clock_us(CLOCK_REALTIME) - db_get_unix_us(rows, row, 3)) / DAY_US};
        struct end *end = ARENA_NEW(arena, struct end);
        *end = (struct end){page, true};
        names_add(&survey->by_path, page->path, end);
    }
}

/* Most links name their page exactly. Postgres is asked about each other address once. */
static const struct end *end_of(struct survey *survey, struct batch *batch,
                                struct link_address address)
{
    const struct end *known = names_get(&survey->by_path, address.target);
    if (known) {
        return known;
    }
    /* What lies above the imported folder, or is the site's own front page, cannot be checked. */
    bool is_outside =
        !address.target.len || str_is(address.target, "..") || str_starts(address.target, "../");
    struct str key =
        arena_printf(batch->arena, "%.*s\n%.*s\n%.*s\n%.*s", STR_FMT(address.target),
                     STR_FMT(address.fallback), STR_FMT(address.name), STR_FMT(address.label));
    known = names_get(&survey->ends, key);
    if (known) {
        return known;
    }
    struct end *end = ARENA_NEW(survey->arena, struct end);
    end->exists = is_outside;
    BUF_PUSH(&batch->addresses, address);
    BUF_PUSH(&batch->unknown, end);
    return names_add(&survey->ends, arena_copy(survey->arena, key), end);
}

static void read_page(struct survey *survey, struct batch *batch, size_t index, struct str body)
{
    struct surveyed_page *page = &survey->pages[index];
    page->is_read = true;
    page->anchors = anchors_of(survey->arena, batch->arena, body);
    sketch_of(&survey->sketches[index], body);
    struct written_links links = links_scan_with_local(batch->arena, body);
    for (size_t i = 0; i < links.count; i++) {
        struct link link = {.from = page, .written = links.items[i]};
        struct link_address address;
        if (!link.written.place.len) {
            link.end = names_get(&survey->by_path, page->path);
        } else if (link_address(batch->arena, page->path, &link.written, &address)) {
            link.end = end_of(survey, batch, address);
        }
        if (link.end) {
            BUF_PUSH(&batch->links, link);
        }
    }
}

static void resolve(struct survey *survey, struct batch *batch, struct db *db)
{
    size_t count = BUF_COUNT(&batch->addresses, struct link_address);
    const struct link_end *found = links_resolve(
        db, survey->workspace, BUF_ITEMS(&batch->addresses, struct link_address), count);
    for (size_t i = 0; i < count; i++) {
        struct end *end = BUF_ITEMS(&batch->unknown, struct end *)[i];
        const struct end *page =
            found[i].is_media ? NULL : names_get(&survey->by_path, found[i].path);
        end->exists |= found[i].path.ptr != NULL;
        end->page = page ? page->page : NULL;
    }
}

/* A page that repeats a link has one fault to mend, and must not crowd out the other findings. */
static bool is_first(struct batch *batch, const struct link *link, struct str fragment)
{
    struct str key = arena_printf(batch->arena, "%.*s\n%.*s#%.*s", STR_FMT(link->from->path),
                                  STR_FMT(link->written.place), STR_FMT(fragment));
    return names_add(&batch->noted, key, link) == link;
}

/* Leaves out a script's route, a text fragment, a block's id and a heading's subheading. */
static void note_fragment(struct survey *survey, struct batch *batch, const struct link *link)
{
    struct str text = link_fragment(batch->arena, &link->written);
    if (text.len && !strchr("/!:^{", text.ptr[0]) && !str_find(text, STR("#")) &&
        is_first(batch, link, text)) {
        BUF_PUSH(&survey->fragments,
                 ((struct fragment){link->from, link->end->page, arena_copy(survey->arena, text),
                                    link->written.syntax == LINK_WIKI}));
    }
}

static void follow(struct survey *survey, struct batch *batch, const struct link *link)
{
    struct arena *scratch = batch->arena;
    struct surveyed_page *to = link->end->page;
    if (to && to != link->from) {
        to->is_linked = true;
    }
    if (!is_under(survey, link->from)) {
        return;
    }
    if (to) {
        note_fragment(survey, batch, link);
    } else if (!link->end->exists && !link->written.is_unsure &&
               link->written.syntax != LINK_MODULE && is_first(batch, link, STR("")) &&
               counts(survey, BROKEN_LINK)) {
        struct json *finding = finding_new(scratch, BROKEN_LINK, link->from);
        json_put_text(scratch, finding, "link",
                      text_truncate(scratch, link->written.place, SHOWN_BYTES));
        keep(survey, BROKEN_LINK, finding);
    }
}

void survey_read(struct survey *survey, struct db *db)
{
    struct arena *arena = db->arena;
    struct db_table ids = {.cells.arena = arena};
    size_t first = survey->read;
    for (size_t bytes = 0; survey->read < survey->count &&
                           survey->read - first < PAGE_BATCH_COUNT && bytes < PAGE_BATCH_BYTES;
         survey->read++) {
        bytes += (size_t)survey->pages[survey->read].bytes;
        db_table_add(&ids, db_int(survey->pages[survey->read].id));
    }
    struct db_rows rows =
        db_query(db,
                 "SELECT n, body FROM unnest($2) WITH ORDINALITY asked (id, n), LATERAL"
                 " (SELECT body FROM pages WHERE workspace_id = $1 AND id = asked.id"
                 " OFFSET 0) page",
                 db_uuid(survey->workspace), db_ints(&ids, 0));
    struct batch batch = {
        arena, {.arena = arena}, {.arena = arena}, {.arena = arena}, {.arena = arena}};
    for (int row = 0; row < rows.count; row++) {
        read_page(survey, &batch, first + (size_t)db_get_int(rows, row, 0) - 1,
                  db_get_text(rows, row, 1));
    }
    resolve(survey, &batch, db);
    for (size_t i = 0; i < BUF_COUNT(&batch.links, struct link); i++) {
        follow(survey, &batch, &BUF_ITEMS(&batch.links, struct link)[i]);
    }
}

void survey_searches(struct survey *survey, struct db *db)
{
    struct arena *arena = db->arena;
    struct db_rows rows =
        db_query(db, survey_searches_sql, db_uuid(survey->workspace), db_int(SEARCH_DAYS),
                 db_int(MAX_KEPT_OF_A_KIND), db_uuid(survey->searcher));
    survey->counts[FAILED_SEARCH] = db_get_int(rows, 0, 2);
    for (int row = 0; row < rows.count; row++) {
        struct json *finding = finding_new(arena, FAILED_SEARCH, NULL);
        json_put_text(arena, finding, "query",
                      text_truncate(arena, db_get_text(rows, row, 0), SHOWN_BYTES));
        json_put_int(arena, finding, "times", db_get_int(rows, row, 1));
        keep(survey, FAILED_SEARCH, finding);
    }
}

static void check_fragments(struct survey *survey)
{
    struct arena *arena = survey->arena;
    for (size_t i = 0; i < BUF_COUNT(&survey->fragments, struct fragment); i++) {
        const struct fragment *link = &BUF_ITEMS(&survey->fragments, struct fragment)[i];
        if (link->to->is_read &&
            !anchors_hold(arena, link->to->anchors, link->text, link->is_wiki) &&
            counts(survey, BROKEN_ANCHOR)) {
            struct json *finding = finding_new(arena, BROKEN_ANCHOR, link->from);
            json_put_text(arena, finding, "target", link->to->path);
            json_put_text(arena, finding, "anchor", text_truncate(arena, link->text, SHOWN_BYTES));
            keep(survey, BROKEN_ANCHOR, finding);
        }
    }
}

static bool is_front_page(struct str path)
{
    return str_has_word(STR("index _index README readme Home"), path);
}

static void check_page(struct survey *survey, const struct surveyed_page *page)
{
    struct arena *arena = survey->arena;
    if (!page->is_linked && !is_front_page(page->path) && counts(survey, ORPHAN)) {
        keep(survey, ORPHAN, finding_new(arena, ORPHAN, page));
    }
    if (page->idle_days >= survey->stale_days && counts(survey, STALE)) {
        struct json *finding = finding_new(arena, STALE, page);
        json_put_int(arena, finding, "days_unchanged", page->idle_days);
        keep(survey, STALE, finding);
    }
}

void survey_conclude(struct survey *survey)
{
    struct arena *arena = survey->arena;
    check_fragments(survey);
    sketches_match(arena, survey->sketches, survey->count);
    for (size_t i = 0; i < survey->count; i++) {
        const struct surveyed_page *page = &survey->pages[i];
        const struct sketch *sketch = &survey->sketches[i];
        const struct surveyed_page *twin = &survey->pages[sketch->twin];
        if (page->is_read && is_under(survey, page)) {
            check_page(survey, page);
        }
        if (sketch->percent && (is_under(survey, page) || is_under(survey, twin)) &&
            counts(survey, NEAR_DUPLICATE)) {
            struct json *finding = finding_new(arena, NEAR_DUPLICATE, page);
            json_put_text(arena, finding, "similar_to", twin->path);
            json_put_int(arena, finding, "percent", sketch->percent);
            keep(survey, NEAR_DUPLICATE, finding);
        }
    }
}
