/* move_page and move_media. */
#include "pages/arguments.h"
#include "pages/media.h"
#include "pages/move.h"
#include "tools/pages/missing.h"
#include "tools/pages/writing.h"

static void describe(struct call *call, const struct move *move)
{
    struct arena *arena = call->arena;
    struct json *result = call_return_untrusted_json(call);
    json_put_text(arena, result, "path", move->to);
    json_put_text(arena, result, "moved_from", move->path);
    if (!move->is_media) {
        json_put_int(arena, result, "revision", move->revision);
    }
    json_put_int(arena, result, "links_mended", move->links_mended);
    json_put_int(arena, result, "pages_mended", move->pages_mended);
    json_put(result, "mended", move->mended);
    if (move->doubtful->count) {
        json_put(result, "check_links_in", move->doubtful);
        json_put_text(arena, result, "message",
                      STR("Each page in check_links_in has a link that ends in the old name, in a "
                          "form that only its site generator can follow. It was not rewritten: "
                          "read it, and mend it if it meant what was moved."));
    }
}

static void run(struct call *call, struct db *db, struct move *move)
{
    struct page_author author = author_of(call);
    move->author = &author;
    move->summary = call_text(call, "summary");
    switch (move_run(db, move)) {
    case MOVE_DONE:
        describe(call, move);
        return;
    case MOVE_NOT_FOUND:
        refuse_missing(call, db, move->path, move->is_media);
        return;
    case MOVE_OCCUPIED:
        call_refuse(call, "conflict", "`to` is taken, so nothing was moved. Choose another path.");
        return;
    case MOVE_MIRRORED:
        refuse_mirrored(call);
        return;
    case MOVE_TOO_MANY_LINKS:
        call_refuse(
            call, "invalid_arguments",
            "The page links to more than %d different paths, so nothing was moved. Split it first.",
            MOVE_MAX_OWN_LINKS);
        return;
    case MOVE_UNSPELLABLE:
        call_refuse(call, "invalid_arguments",
                    "A link in `page` cannot name the new path, so nothing was moved. Choose a "
                    "path without any of [ ] | # ^ ` < \" ' or a space at either end.");
        break;
    case MOVE_TOO_LARGE:
        call_refuse(call, "invalid_arguments",
                    "With its links mended, `page` would grow past 4 MiB, so nothing was moved. "
                    "Split it, or choose a shorter path.");
        break;
    }
    json_put_text(call->arena, call->json, "page", move->obstacle);
    call_mark_untrusted(call);
}

static void run_for_page(struct call *call, struct db *db)
{
    struct move move = {0};
    if (argument_path(call, &move.path) &&
        argument_page(call, "to", call_text(call, "to"), &move.to)) {
        run(call, db, &move);
    }
}

static void run_for_media(struct call *call, struct db *db)
{
    struct move move = {.is_media = true};
    if (!argument_media(call, "path", &move.path) || !argument_media(call, "to", &move.to)) {
        return;
    }
    if (str_eq(str_from(media_type(move.path)), str_from(media_type(move.to)))) {
        run(call, db, &move);
    } else {
        call_refuse(call, "invalid_arguments",
                    "`to` must be a whole path that keeps the file's extension, such as "
                    "images/logo.png.");
    }
}

TOOL(pages, move_page, .run = run_for_page);
TOOL(pages, move_media, .run = run_for_media);
