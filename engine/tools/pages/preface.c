#include "tools/pages/preface.h"

#include "gate/tool.h"

#define REVISION_LABEL "revision: "
#define MOVED_NOTICE "[moved: this page has another path now, which get_doc_outline gives.]"
#define LANGUAGE_NOTICE "[language: "
#define CUT_NOTICE "[truncated: this is only "

/* It has no revision line, which would invite a writer to save it over the original. */
static void describe_translation(struct buf *out, const struct piece *piece)
{
    buf_printf(out, LANGUAGE_NOTICE "%.*s", STR_FMT(piece->language));
    if (piece->revision) {
        buf_printf(out, ", translated from revision %lld", (long long)piece->revision);
    }
    buf_puts(out, ". To change it, use upload_translation, not put_page.]\n");
    if (piece->draft_version.ptr) {
        buf_printf(out, "[draft: version %.*s, not yet approved.]\n",
                   STR_FMT(piece->draft_version));
    }
    if (piece->is_outdated) {
        buf_puts(out,
                 "[outdated: the original has changed since. Leave `language` out to read it.]\n");
    }
}

static void describe_original(struct buf *out, const struct piece *piece)
{
    buf_puts(out, REVISION_LABEL);
    buf_int(out, piece->revision);
    buf_putc(out, '\n');
    if (piece->language.ptr) {
        buf_printf(out,
                   LANGUAGE_NOTICE
                   "this is the original, since the page is not available in %.*s.]\n",
                   STR_FMT(piece->language));
    }
}

struct str preface_write(struct arena *arena, const struct piece *piece)
{
    struct buf out = {.arena = arena};
    (piece->is_translation ? describe_translation : describe_original)(&out, piece);
    if (piece->was_moved) {
        buf_puts(&out, MOVED_NOTICE "\n");
    }
    if (piece->end - piece->start < piece->total) {
        buf_printf(&out, CUT_NOTICE "bytes %zu to %zu of the %zu in the %s. %s]\n",
                   piece->start + 1, piece->end, piece->total,
                   piece->is_section ? "section" : "page",
                   piece->cursor.ptr ? "Call again with the same arguments and the cursor below."
                                     : "It is the last piece.");
    } else if (piece->is_section) {
        buf_puts(&out, CUT_NOTICE "one section of the page.]\n");
    }
    if (piece->cursor.ptr) {
        buf_printf(&out, "cursor: %.*s\n", STR_FMT(piece->cursor));
    }
    return buf_str(&out);
}

static struct str next_line(struct str *rest)
{
    return str_trim(str_cut(rest, '\n'));
}

static bool opens_with_wrapping(struct str body)
{
    struct str line = next_line(&body);
    if (str_starts(line, REVISION_LABEL)) {
        line = next_line(&body);
    }
    return str_starts(line, CUT_NOTICE) || str_starts(line, LANGUAGE_NOTICE) ||
           str_is(line, MOVED_NOTICE) || str_is(line, UNTRUSTED_NOTICE) ||
           str_is(line, UNTRUSTED_BEGIN);
}

bool preface_surrounds(struct str body)
{
    body = str_trim(body);
    const char *last_break = body.len ? memrchr(body.ptr, '\n', body.len) : NULL;
    struct str last = last_break ? str_skip(body, (size_t)(last_break + 1 - body.ptr)) : body;
    return opens_with_wrapping(body) || str_is(last, UNTRUSTED_END) || str_starts(last, CUT_NOTICE);
}
