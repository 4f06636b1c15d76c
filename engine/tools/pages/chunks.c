#include "tools/pages/chunks.h"

#include "base/text.h"
#include "tools/pages/front_matter.h"

#define MAX_SECTIONS 4096

/* Ends at a paragraph, else a line, else a word, unless that would waste half of the chunk. */
static struct str first_chunk(struct str text)
{
    static const char *const breaks[] = {"\n\n", "\n\r\n", "\n", " "};
    struct str longest = text_head_bytes(text, CHUNK_MAX_BYTES);
    for (size_t i = 0; i < COUNT_OF(breaks) && longest.len < text.len; i++) {
        for (struct str head = longest; head.len > CHUNK_MAX_BYTES / 2; head.len--) {
            if (str_ends(head, breaks[i])) {
                return head;
            }
        }
    }
    return longest;
}

static struct search_chunk **add_section(struct arena *arena, struct search_chunk **end,
                                         const struct heading_trail *trail, struct str text)
{
    struct str heading_path = trail_text(arena, trail);
    while (text.len) {
        struct str head = first_chunk(text);
        text = str_skip(text, head.len);
        if (str_trim(head).len) {
            *end = ARENA_NEW(arena, struct search_chunk);
            **end = (struct search_chunk){.heading_path = heading_path, .text = str_trim(head)};
            end = &(*end)->next;
        }
    }
    return end;
}

/* Front matter, or a heading, with nothing but a subheading after it is better found with that. */
static bool leads_into(struct arena *arena, const struct outline *outline, size_t index)
{
    const struct heading *next = &outline->headings[index];
    if (index == 0) {
        size_t front = front_matter_read(arena, outline->body).len;
        return !str_trim(str_skip(str_head(outline->body, next->start), front)).len;
    }
    if (next[-1].level >= next->level) {
        return false;
    }
    struct str between = str_trim(str_skip(str_head(outline->body, next->start), next[-1].start));
    return !str_find(between, STR("\n"));
}

struct search_chunk *chunks_of(struct arena *arena, const struct outline *outline)
{
    struct search_chunk *first = NULL;
    struct search_chunk **end = &first;
    struct heading_trail trail = {0};
    struct heading_trail opening = {0};
    size_t shortest = outline->count > MAX_SECTIONS ? outline->body.len / MAX_SECTIONS : 0;
    size_t start = 0;
    for (size_t i = 0; i < outline->count; i++) {
        const struct heading *heading = &outline->headings[i];
        trail_enter(&trail, heading);
        if (leads_into(arena, outline, i)) {
            opening = trail;
        } else if (heading->start - start >= shortest) {
            struct str section = str_skip(str_head(outline->body, heading->start), start);
            end = add_section(arena, end, &opening, section);
            start = heading->start;
            opening = trail;
        }
    }
    add_section(arena, end, &opening, str_skip(outline->body, start));
    if (!first) {
        first = ARENA_NEW(arena, struct search_chunk);
        *first = (struct search_chunk){.heading_path = STR(""), .text = STR("")};
    }
    return first;
}
