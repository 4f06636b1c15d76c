#include "tools/files/piece.h"

#include "base/file.h"
#include "base/text.h"
#include "gate/listing.h"

#include <inttypes.h>

/* A piece ends with a line, unless that would cost it more than this many characters. */
#define LINE_SLACK 2000

int64_t piece_start(struct files_call *files, int64_t size)
{
    struct call *call = files->call;
    struct str cursor = call_text(call, "cursor");
    int64_t start = call_int(call, "offset");
    if (!cursor.len) {
        if (start > size) {
            call_refuse(call, "invalid_arguments", "`offset` is past the end, at %" PRId64 ".",
                        size);
            return -1;
        }
        return start >= 0 ? start : size + start > 0 ? size + start : 0;
    }
    struct str etag = item_etag(call->arena, &files->status);
    struct str given = str_cut(&cursor, '-');
    bool is_sound = given.len == etag.len && str_to_int(cursor, &start) && start > 0;
    if (is_sound && !str_eq(given, etag)) {
        call_refuse(call, "conflict",
                    "The file has changed since this cursor was given, or the cursor is for "
                    "another. Read it again without the cursor, or go on regardless with `offset` "
                    "%" PRId64 ".",
                    start);
    } else if (!is_sound || start > size) {
        listing_refuse_cursor(call);
    }
    return call->refusal ? -1 : start;
}

void piece_describe(struct files_call *files, struct buf *preface, int64_t start, int64_t end,
                    int64_t size)
{
    if (start > 0 || end < size) {
        buf_printf(preface, "bytes: %" PRId64 " to %" PRId64 " of %" PRId64 "\n", start, end, size);
    }
    if (end < size) {
        buf_printf(preface,
                   "cursor: %.*s-%" PRId64 "\nThere is more. Call again with this cursor.\n",
                   STR_FMT(item_etag(files->call->arena, &files->status)), end);
    }
}

static struct str up_to_last_line(struct arena *arena, struct str bytes,
                                  const struct text_form *form)
{
    struct str line_end =
        form->unit == 1 ? STR("\n") : text_encode(arena, form->encoding, STR("\n"));
    size_t end = bytes.len - bytes.len % form->unit;
    for (size_t tried = 0; tried < LINE_SLACK && end > form->unit; tried++, end -= form->unit) {
        if (str_eq((struct str){bytes.ptr + end - form->unit, form->unit}, line_end)) {
            return str_head(bytes, end);
        }
    }
    return bytes;
}

/* An offset may fall inside a character. */
static size_t cut_character_bytes(struct str bytes, const struct text_form *form)
{
    size_t skipped = 0;
    if (!form->encoding || strcasecmp(form->encoding, "UTF-8") == 0) {
        while (skipped < 3 && skipped < bytes.len && text_continues(bytes.ptr[skipped])) {
            skipped++;
        }
    }
    return skipped;
}

static void describe_encoding(struct buf *preface, const struct text_form *form,
                              const struct decoded *decoded)
{
    if (!form->encoding && strcmp(decoded->encoding, LEGACY_ENCODING) == 0) {
        buf_puts(preface, "The file is not UTF-8, so it was read as " LEGACY_ENCODING
                          ". If letters look wrong, name its `encoding`.\n");
    }
    if (decoded->has_replacements) {
        buf_puts(preface, "Bytes that are not text in the file's encoding show as U+FFFD.\n");
    }
}

void piece_return(struct files_call *files, int fd, struct str head, const struct text_form *form)
{
    struct arena *arena = files->call->arena;
    int64_t size = files->status.st_size;
    int64_t start = piece_start(files, size);
    if (start < 0) {
        return;
    }
    int64_t mark = (int64_t)form->mark_bytes;
    int64_t from = start < mark ? mark : start - start % (int64_t)form->unit;
    size_t wanted = PIECE_CHARS * form->unit;
    wanted = (int64_t)wanted < size - from ? wanted : (size_t)(size - from);
    struct str bytes = str_head(str_skip(head, (size_t)from), wanted);
    int error = bytes.len < wanted ? file_read_at(arena, fd, from, wanted, &bytes) : 0;
    if (error) {
        files_refuse(files, error);
        return;
    }
    bool is_last = bytes.len < wanted || from + (int64_t)bytes.len == size;
    if (start > mark && !call_text(files->call, "cursor").len) {
        size_t skipped = cut_character_bytes(bytes, form);
        bytes = str_skip(bytes, skipped);
        from += (int64_t)skipped;
    }
    struct decoded decoded =
        text_decode(arena, form, is_last ? bytes : up_to_last_line(arena, bytes, form), is_last);
    struct buf preface = {.arena = arena};
    piece_describe(files, &preface, start ? from : 0, is_last ? size : from + (int64_t)decoded.used,
                   size);
    describe_encoding(&preface, form, &decoded);
    call_return_untrusted_text(files->call, buf_str(&preface), decoded.text);
}
