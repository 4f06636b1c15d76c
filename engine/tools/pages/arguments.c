#include "tools/pages/arguments.h"

#include "tools/pages/lines.h"

#define MAX_LISTED_LINES 20

static bool accept(struct call *call, const char *name, const char *problem)
{
    if (problem) {
        call_refuse(call, "invalid_arguments",
                    "`%s` %s. Give a path such as guides/install, as list_pages shows them.", name,
                    problem);
    }
    return !problem;
}

bool argument_path(struct call *call, struct str *path)
{
    return argument_page(call, "path", call_text(call, "path"), path);
}

bool argument_under(struct call *call, struct subtree *subtree)
{
    return accept(call, "under", path_of_subtree(call->arena, call_text(call, "under"), subtree));
}

bool argument_media(struct call *call, const char *name, struct str *path)
{
    return accept(call, name, path_of_media(call->arena, call_text(call, name), path));
}

bool argument_page(struct call *call, const char *name, struct str given, struct str *path)
{
    return accept(call, name, path_of_page(call->arena, given, path));
}

bool argument_heading(struct call *call, const char *name, const struct outline *outline,
                      size_t *index)
{
    struct str given = call_text(call, name);
    struct str bare = str_trim(given);
    while (str_starts(bare, "#")) {
        bare = str_trim(str_skip(bare, 1));
    }
    int64_t given_line = 0;
    bool is_line = str_starts(given, "line ") && str_to_int(str_skip(given, 5), &given_line);
    struct heading_trail trail = {0};
    struct buf lines = {.arena = call->arena};
    size_t matches = 0;
    size_t line = 1;
    for (size_t i = 0, counted = 0; i < outline->count; counted = outline->headings[i++].start) {
        const struct heading *heading = &outline->headings[i];
        line += lines_count_breaks(str_skip(str_head(outline->body, heading->start), counted));
        trail_enter(&trail, heading);
        if (trail_ends_with(&trail, given) || trail_ends_with(&trail, bare) ||
            (is_line && given_line == (int64_t)line)) {
            *index = i;
            if (matches++ < MAX_LISTED_LINES) {
                buf_printf(&lines, "%s\"line %zu\"", lines.len ? ", " : "", line);
            }
        }
    }
    if (matches == 0) {
        call_refuse(call, "not_found", "The page has no such heading. get_doc_outline lists them.");
    } else if (matches > 1) {
        call_refuse(call, "invalid_arguments",
                    "%zu headings match `%s`. Name the heading above it too, as in "
                    "\"Install > Debian\", or give one of %.*s.",
                    matches, name, STR_FMT(lines));
    }
    return matches == 1;
}
