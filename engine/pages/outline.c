#include "pages/outline.h"

#include "base/buf.h"
#include "base/text.h"
#include "html/entities.h"
#include "pages/front_matter.h"
#include "pages/tame.h"

#include <stdlib.h>

#define TRAIL_SEPARATOR " > "

struct reader {
    struct arena *arena;
    struct str source;
    struct str markdown; /* the source as md4c gets it */
    size_t offset;       /* of the Markdown in the body */
    int depth;           /* of blocks; the document is one */
    bool in_heading;
    const char *first_text;
    struct buf text;
    struct buf headings;
};

/* Makes each run of spaces and control characters one space. Absent if nothing else is left. */
static struct str one_line(struct arena *arena, struct str text)
{
    char *line = arena_alloc(arena, text.len + 1);
    size_t len = 0;
    for (size_t i = 0; i < text.len; i++) {
        if ((unsigned char)text.ptr[i] > ' ') {
            line[len++] = text.ptr[i];
        } else if (len && line[len - 1] != ' ') {
            line[len++] = ' ';
        }
    }
    return len ? text_truncate(arena, str_trim((struct str){line, len}), TITLE_MAX_BYTES)
               : STR_NONE;
}

static int on_text(MD_TEXTTYPE type, const char *text, MD_SIZE size, void *data)
{
    struct reader *reader = data;
    if (!reader->in_heading) {
        return 0;
    }
    /* md4c reports no positions, but its text points into its input, line breaks apart. */
    struct str piece = {text, size};
    size_t at = (uintptr_t)text - (uintptr_t)reader->markdown.ptr;
    if (at < reader->markdown.len) {
        piece.ptr = reader->source.ptr + at;
        reader->first_text = reader->first_text ? reader->first_text : text;
    }
    /* Nobody who names a heading would type that kind of space. */
    piece = type == MD_TEXT_ENTITY && str_is(piece, "&nbsp;") ? STR("&#32;") : piece;
    if (type != MD_TEXT_HTML && !(type == MD_TEXT_ENTITY && entity_decode(&reader->text, piece))) {
        buf_add(&reader->text, piece);
    }
    return 0;
}

static int on_enter(MD_BLOCKTYPE type, void *detail, void *data)
{
    (void)detail;
    struct reader *reader = data;
    reader->in_heading = ++reader->depth == 2 && type == MD_BLOCK_H;
    reader->first_text = NULL;
    reader->text.len = 0;
    return 0;
}

static int on_leave(MD_BLOCKTYPE type, void *detail, void *data)
{
    (void)type;
    struct reader *reader = data;
    if (reader->in_heading && reader->first_text) {
        const char *line = reader->first_text;
        while (line > reader->markdown.ptr && line[-1] != '\n' && line[-1] != '\r') {
            line--;
        }
        struct heading heading = {
            .text = one_line(reader->arena, buf_str(&reader->text)),
            .start = reader->offset + (size_t)(line - reader->markdown.ptr),
            .level = ((const MD_BLOCK_H_DETAIL *)detail)->level,
        };
        if (heading.text.len) {
            BUF_PUSH(&reader->headings, heading);
        }
    }
    reader->in_heading = false;
    reader->depth--;
    return 0;
}

struct outline outline_read(struct arena *arena, struct str body)
{
    static const MD_PARSER parser = {.enter_block = on_enter,
                                     .leave_block = on_leave,
                                     .enter_span = markdown_ignore_span,
                                     .leave_span = markdown_ignore_span,
                                     .text = on_text};
    struct front_matter front = front_matter_read(arena, body);
    struct reader reader = {
        .arena = arena,
        .source = str_skip(body, front.len),
        .markdown = markdown_tame(arena, str_skip(body, front.len)),
        .offset = front.len,
    };
    for (struct str line, rest = reader.markdown; (line = markdown_next_component(&rest)).ptr;) {
        memset((char *)line.ptr, ' ', str_cut(&(struct str){line.ptr, line.len}, '\r').len);
    }
    md_parse(reader.markdown.ptr, (MD_SIZE)reader.markdown.len, &parser, &reader);
    buf_free(&reader.text);
    arena_on_free(arena, free, reader.headings.ptr);

    struct outline outline = {
        .body = body,
        .title = one_line(arena, front.title),
        .headings = (const struct heading *)reader.headings.ptr,
        .count = BUF_COUNT(&reader.headings, struct heading),
    };
    for (size_t i = 0; i < outline.count && !outline.title.ptr; i++) {
        if (outline.headings[i].level == 1) {
            outline.title = outline.headings[i].text;
        }
    }
    return outline;
}

struct str outline_section(const struct outline *outline, size_t index)
{
    const struct heading *opening = &outline->headings[index];
    size_t next = index + 1;
    while (next < outline->count && outline->headings[next].level > opening->level) {
        next++;
    }
    size_t end = next < outline->count ? outline->headings[next].start : outline->body.len;
    return str_skip(str_head(outline->body, end), opening->start);
}

/* Trimmed. It may end in LF, CRLF or a lone CR. */
static struct str take_line(struct str *rest)
{
    size_t len = 0;
    while (len < rest->len && rest->ptr[len] != '\n' && rest->ptr[len] != '\r') {
        len++;
    }
    struct str line = str_head(*rest, len);
    *rest = str_skip(*rest, len + 1 + str_starts(str_skip(*rest, len), "\r\n"));
    return str_trim(line);
}

size_t outline_heading_end(const struct outline *outline, size_t index)
{
    struct str rest = str_skip(outline->body, outline->headings[index].start);
    struct str line = take_line(&rest);
    struct str after_marks = str_skip(line, outline->headings[index].level);
    bool is_done =
        str_starts(line, "#") && (str_starts(after_marks, " ") || str_starts(after_marks, "\t"));
    while (!is_done && rest.len) {
        line = take_line(&rest);
        while (line.len > 1 && line.ptr[0] == line.ptr[1]) {
            line = str_skip(line, 1);
        }
        is_done = str_is(line, "=") || str_is(line, "-");
    }
    return outline->body.len - rest.len;
}

void trail_enter(struct heading_trail *trail, const struct heading *heading)
{
    trail->texts[heading->level - 1] = heading->text;
    for (unsigned deeper = heading->level; deeper < HEADING_MAX_LEVEL; deeper++) {
        trail->texts[deeper] = STR_NONE;
    }
}

struct str trail_text(struct arena *arena, const struct heading_trail *trail)
{
    struct buf joined = {.arena = arena};
    for (size_t i = 0; i < HEADING_MAX_LEVEL && joined.len <= TITLE_MAX_BYTES; i++) {
        if (trail->texts[i].len) {
            buf_puts(&joined, joined.len ? TRAIL_SEPARATOR : "");
            buf_add(&joined, trail->texts[i]);
        }
    }
    return text_truncate(arena, buf_str(&joined), TITLE_MAX_BYTES);
}

bool trail_ends_with(const struct heading_trail *trail, struct str name)
{
    for (size_t i = HEADING_MAX_LEVEL; i-- > 0;) {
        struct str text = trail->texts[i];
        if (text.len == 0) {
            continue;
        }
        if (name.len < text.len ||
            strncasecmp(name.ptr + name.len - text.len, text.ptr, text.len) != 0) {
            return false;
        }
        name.len -= text.len;
        if (!str_ends(name, TRAIL_SEPARATOR)) {
            return name.len == 0;
        }
        name.len -= strlen(TRAIL_SEPARATOR);
    }
    return false;
}
