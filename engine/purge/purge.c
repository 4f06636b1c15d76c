#include "purge/purge.h"

#include "base/embed.h"
#include "db/table.h"
#include "pages/outline.h"
#include "pages/path.h"
#include "purge/scrub.h"
#include "webhooks/outbox.h"

#define OF_PAGE " WHERE workspace_id = $1 AND page_id = $2"

EMBED(purge_survey_sql, "engine/purge/purge_survey.sql");
EMBED(purge_revisions_sql, "engine/purge/purge_revisions.sql");
EMBED(purge_erase_sql, "engine/purge/purge_erase.sql");

enum column {
    REVISION,
    IS_DOOMED,
    AT_US,
    PATH,
    SUMMARY,
};

struct plan {
    struct db *db;
    const struct page_author *author;
    int64_t page_id;
    struct db_rows history;
    int first_doomed; /* rows of the history; -1 for none */
    int last_kept;
    struct db_table doomed;
    struct str kept_body;
    struct traces traces;
    struct str secret;
    bool has_secret;
};

static struct str body_of(const struct plan *plan, int row)
{
    struct db_rows rows = db_query(plan->db,
                                   "SELECT body FROM page_revisions WHERE workspace_id = $1 AND "
                                   "page_id = $2 AND revision = $3",
                                   db_uuid(plan->author->workspace), db_int(plan->page_id),
                                   db_int(db_get_int(plan->history, row, REVISION)));
    return db_get_text(rows, 0, 0);
}

static void survey(struct plan *plan, int64_t first, int64_t last)
{
    plan->history = db_query(plan->db, purge_survey_sql, db_uuid(plan->author->workspace),
                             db_int(plan->page_id), db_int(first), db_int(last));
    plan->first_doomed = plan->last_kept = -1;
    for (int row = 0; row < plan->history.count; row++) {
        if (db_get_bool(plan->history, row, IS_DOOMED)) {
            plan->first_doomed = plan->first_doomed < 0 ? row : plan->first_doomed;
            db_table_add(&plan->doomed, db_int(db_get_int(plan->history, row, REVISION)));
        } else {
            plan->last_kept = row;
        }
    }
}

/* The words that the page goes on showing are no secret. One body is held at a time. */
static void gather_traces(struct plan *plan)
{
    struct arena *arena = plan->db->arena;
    struct traces spared = {.hashes.arena = arena};
    if (plan->last_kept >= 0) {
        plan->kept_body = body_of(plan, plan->last_kept);
        traces_add_words(&spared, plan->kept_body, &(struct traces){0});
        traces_sort(&spared);
    }
    size_t sorted_len = 0;
    for (int row = 0; row < plan->history.count; row++) {
        traces_add_path(&plan->traces, db_get_text(plan->history, row, PATH));
        if (db_get_bool(plan->history, row, IS_DOOMED)) {
            plan->db->arena = arena_new();
            struct str body = body_of(plan, row);
            plan->has_secret |= plan->secret.len && body.len && str_find(body, plan->secret);
            traces_add_words(&plan->traces, body, &spared);
            traces_add_words(&plan->traces, db_get_text(plan->history, row, SUMMARY), &spared);
            arena_free(plan->db->arena);
            plan->db->arena = arena;
        }
        if (plan->traces.hashes.len > 2 * sorted_len) {
            traces_sort(&plan->traces);
            sorted_len = plan->traces.hashes.len;
        }
    }
    traces_sort(&plan->traces);
}

/* Whoever took the secret out may have named it while saying so. */
static void mask_summaries(const struct plan *plan)
{
    for (int row = 0; row < plan->history.count; row++) {
        struct str masked =
            traces_mask(plan->db->arena, &plan->traces, db_get_text(plan->history, row, SUMMARY));
        if (masked.ptr) {
            db_query(plan->db,
                     "UPDATE page_revisions SET summary = $4"
                     " WHERE workspace_id = $1 AND page_id = $2 AND revision = $3",
                     db_uuid(plan->author->workspace), db_int(plan->page_id),
                     db_int(db_get_int(plan->history, row, REVISION)), db_text(masked));
        }
    }
}

/* One that was made from a later revision may have been copied from an earlier translation. */
static void mask_translations(const struct plan *plan)
{
    struct db *db = plan->db;
    struct arena *outer = db->arena;
    struct db_value workspace = db_uuid(plan->author->workspace);
    struct db_value page = db_int(plan->page_id);
    struct db_rows ids = db_query(db, "SELECT id FROM translations" OF_PAGE, workspace, page);
    for (int row = 0; row < ids.count; row++) {
        db->arena = arena_new();
        struct db_value id = db_int(db_get_int(ids, row, 0));
        struct db_rows body = db_query(db, "SELECT body FROM translations" OF_PAGE " AND id = $3",
                                       workspace, page, id);
        struct str masked = traces_mask(db->arena, &plan->traces, db_get_text(body, 0, 0));
        if (masked.ptr) {
            db_query(
                db, "UPDATE translations SET body = $4, digest = sha256($4)" OF_PAGE " AND id = $3",
                workspace, page, id, db_bytes(masked));
        }
        arena_free(db->arena);
        db->arena = outer;
    }
}

/* A new number, even for the same text, sets later reads apart from the payloads now cleared. */
static void carry_on(const struct plan *plan, struct db_rows live)
{
    struct db *db = plan->db;
    if (live.count) {
        page_save(db, plan->author,
                  (struct page_change){.path = db_get_text(live, 0, 0),
                                       .body = plan->kept_body,
                                       .base_revision = db_get_int(live, 0, 1),
                                       .is_forced = true});
        return;
    }
    struct str title = outline_read(db->arena, plan->kept_body).title;
    struct str path = db_get_text(plan->history, plan->last_kept, PATH);
    db_query(db, "UPDATE deleted_pages SET title = $3 WHERE workspace_id = $1 AND id = $2",
             db_uuid(plan->author->workspace), db_int(plan->page_id),
             db_text(title.ptr ? title : str_last_segment(path)));
}

void purge_erase(struct db *db, struct uuid workspace, int64_t deleted_page, int after_days)
{
    db_query(db, purge_erase_sql, db_uuid(workspace), db_int(deleted_page), db_int(after_days));
}

const char *purge_page(struct db *db, const struct page_author *author, struct purge *purge)
{
    struct db_value workspace = db_uuid(author->workspace);
    struct plan plan = {.db = db,
                        .author = author,
                        .page_id = purge->page_id,
                        .secret = purge->secret,
                        .doomed.cells.arena = db->arena,
                        .traces.hashes.arena = db->arena};
    survey(&plan, purge->is_whole ? 0 : purge->first, purge->is_whole ? INT64_MAX : purge->last);
    if (plan.first_doomed < 0) {
        return "the page has no such revision";
    }
    if (plan.last_kept < 0 && !purge->is_whole) {
        return "that would leave no revision, so purge the whole page instead";
    }
    struct db_rows live = db_query(
        db, "SELECT path, revision, source_id FROM pages WHERE workspace_id = $1 AND id = $2",
        workspace, db_int(plan.page_id));
    if (!uuid_is_nil(db_get_uuid(live, 0, 2)) && plan.last_kept + 1 < plan.history.count) {
        return PAGE_IS_MIRRORED ", and then purge its older revisions";
    }
    if (plan.secret.len && !traces_add_named(&plan.traces, plan.secret)) {
        return "the secret needs a word of 4 or more letters or digits, so leave it empty";
    }
    gather_traces(&plan);
    if (plan.secret.len && !plan.has_secret) {
        return "the text to be purged does not hold that secret, so check its spelling";
    }
    db_query(db, purge_revisions_sql, workspace, db_int(plan.page_id), db_ints(&plan.doomed, 0));
    if (purge->is_whole) {
        page_delete(db, author, db_get_text(live, 0, 0), STR_NONE);
        purge_erase(db, author->workspace, plan.page_id, 0);
        outbox_purge_page(db, author->workspace, plan.page_id);
    } else {
        mask_summaries(&plan);
        mask_translations(&plan);
        carry_on(&plan, live);
    }
    int64_t previous_us =
        plan.first_doomed ? db_get_int(plan.history, plan.first_doomed - 1, AT_US) : 0;
    purge->revisions = (int64_t)db_table_count(&plan.doomed);
    purge->scrub = scrub_book(db, author->workspace, &plan.traces,
                              db_get_int(plan.history, plan.first_doomed, AT_US), previous_us);
    return NULL;
}
