/* An owner's changes to pages. Each commits with its row in the ledger. */
#include "base/clock.h"
#include "console/routes.h"
#include "console/wiki.h"
#include "ledger/ledger.h"
#include "pages/path.h"
#include "purge/purge.h"
#include "purge/scrub.h"

struct change {
    struct web_call *call;
    struct page_author author;
    struct wiki_page page;
    int64_t at_us;
    struct json *arguments;
    struct json *result;
};

static bool begin(struct change *change, struct web_call *call, const char *action)
{
    *change = (struct change){
        .call = call,
        .author = {.workspace = call->workspace.id, .user = call->session.user, .action = action},
        .at_us = clock_us(CLOCK_REALTIME),
        .arguments = page_data(call),
        .result = page_data(call)};
    db_begin(call->db);
    pages_lock_all(call->db, call->workspace.id);
    bool is_found = wiki_find(call, &change->page);
    json_put_text(call->arena, change->arguments, "path", change->page.path);
    return is_found;
}

static void finish(const struct change *change, const char *problem)
{
    struct web_call *call = change->call;
    struct ledger_entry entry = {.at_us = change->at_us,
                                 .duration_us = clock_us(CLOCK_REALTIME) - change->at_us,
                                 .workspace = change->author.workspace,
                                 .user = change->author.user,
                                 .tool = str_from(change->author.action),
                                 .initiator = "console",
                                 .outcome = "ok",
                                 .trace = call->request->trace,
                                 .arguments = change->arguments,
                                 .result = change->result};
    if (!problem) {
        ledger_insert(call->db, ledger_row_new(call->arena, &entry));
    }
    page_finish(call, problem);
}

void wiki_revert(struct web_call *call)
{
    struct change change;
    if (!begin(&change, call, "revert_page")) {
        return;
    }
    int64_t revision = wiki_number(call, "revision");
    struct str body = wiki_body(call, &change.page, revision);
    if (!body.ptr || change.page.is_deleted) {
        finish(&change, "only a live page can be reverted, to a revision that it has");
        return;
    }
    struct page_result saved = page_save(
        call->db, &change.author,
        (struct page_change){
            .path = change.page.path,
            .body = body,
            .base_revision = wiki_number(call, "latest"),
            .summary = arena_printf(call->arena, "Revert to revision %lld", (long long)revision)});
    json_put_int(call->arena, change.arguments, "revision", revision);
    json_put_int(call->arena, change.result, "revision", saved.revision);
    static const char *const problems[] = {
        [PAGE_UNCHANGED] = "the page has that text already",
        [PAGE_CONFLICT] = "the page was changed meanwhile, so look at its history and try again"};
    finish(&change, saved.is_mirrored ? PAGE_IS_MIRRORED : problems[saved.outcome]);
}

void wiki_restore(struct web_call *call)
{
    struct change change;
    if (!begin(&change, call, "restore_page")) {
        return;
    }
    struct str to = form_get(&call->form, "to");
    const char *problem = path_of_page(call->arena, to.ptr ? to : change.page.path, &to);
    if (problem) {
        finish(&change, arena_printf(call->arena, "the path %s", problem).ptr);
        return;
    }
    struct page_result saved = page_restore(call->db, &change.author, change.page.id, to);
    json_put_text(call->arena, change.arguments, "to", to);
    json_put_int(call->arena, change.result, "revision", saved.revision);
    finish(&change, saved.outcome == PAGE_SAVED ? NULL
                    : saved.id ? "another page has that path, so restore this one at another"
                               : "that page is not deleted");
}

static void purge_from_form(struct web_call *call, const char *action, struct purge purge)
{
    struct change change;
    if (!begin(&change, call, action)) {
        return;
    }
    purge.page_id = change.page.id;
    purge.secret = page_text(call, "secret");
    const char *problem = form_get(&call->form, "confirm").ptr
                              ? purge_page(call->db, &change.author, &purge)
                              : "tick the box to confirm the purge";
    if (!purge.is_whole) {
        json_put_int(call->arena, change.arguments, "first", purge.first);
        json_put_int(call->arena, change.arguments, "last", purge.last);
    }
    json_put_int(call->arena, change.result, "revisions_purged", purge.revisions);
    finish(&change, problem);
    if (!problem) {
        scrub_hurry(call->db, purge.scrub);
    }
}

void wiki_purge(struct web_call *call)
{
    purge_from_form(call, "purge_page", (struct purge){.is_whole = true});
}

void wiki_purge_revisions(struct web_call *call)
{
    int64_t first = wiki_number(call, "revision");
    int64_t last = form_get(&call->form, "last").ptr ? wiki_number(call, "last") : first;
    purge_from_form(call, "purge_revisions", (struct purge){.first = first, .last = last});
}
