#include "tools/pages/arguments.h"
#include "tools/pages/preface.h"
#include "tools/pages/store.h"

static bool accept_body(struct call *call, struct str body)
{
    if (body.len > PAGE_MAX_BYTES) {
        call_refuse(call, "invalid_arguments",
                    "`body` has %zu bytes, and a page holds at most 4 MiB. Split it into pages.",
                    body.len);
    } else if (preface_surrounds(body)) {
        call_refuse(call, "invalid_arguments",
                    "`body` still has get_page's markers or truncation notice around it. Read "
                    "every piece of the page, and send only the text between the markers.");
    }
    return !call->refusal;
}

static void refuse_conflict(struct call *call, int64_t base, int64_t current)
{
    if (current == 0) {
        call_refuse(call, "not_found",
                    "There is no page at this path. Leave `revision` out to create it.");
        return;
    }
    struct json *refusal = call_refuse(
        call, "conflict",
        "%s, so nothing was saved. Read it with get_page, make your change to that text, and "
        "pass its `revision`.",
        base ? "The page is not at the revision that you gave" : "This page already exists");
    json_put_int(call->arena, refusal, "current_revision", current);
}

static void run(struct call *call, struct db *db)
{
    struct page_author author = {call->workspace.id, call->authority->user, call->authority->app,
                                 "put_page"};
    struct page_change change = {
        .body = call_text(call, "body"),
        .base_revision = call_int(call, "revision"),
        .summary = call_text(call, "summary"),
    };
    if (!argument_path(call, &change.path) || !accept_body(call, change.body)) {
        return;
    }
    struct page_result page = page_save(db, &author, change);
    if (page.outcome == PAGE_CONFLICT) {
        refuse_conflict(call, change.base_revision, page.revision);
        return;
    }
    struct json *result = call_return_json(call);
    json_put_text(call->arena, result, "path", change.path);
    json_put_int(call->arena, result, "revision", page.revision);
    json_put_bool(call->arena, result, "created", change.base_revision == 0);
    json_put_bool(call->arena, result, "changed", page.outcome == PAGE_SAVED);
}

TOOL(pages, put_page, .run = run);
