#include "search/markup.h"

#include <ctype.h>

/* Where the first of `ends` stands after the first byte, or else the length. */
static size_t span_until(struct str text, const char *ends)
{
    size_t len = 1;
    while (len < text.len && !strchr(ends, text.ptr[len])) {
        len++;
    }
    return len;
}

/* A bare <name> stays prose: in documentation it is mostly a placeholder or a type. */
static size_t tag_length(struct str text)
{
    struct str tag = str_head(text, span_until(text, "<>\n") + 1);
    bool is_tag =
        str_ends(tag, ">") &&
        (tag.ptr[1] == '/' || (isalpha((unsigned char)tag.ptr[1]) && str_find(tag, STR("=\""))));
    return is_tag ? tag.len : 0;
}

static size_t target_length(struct str text)
{
    struct str target = str_head(text, span_until(text, ")]\n") + 1);
    return str_starts(target, "](") && str_ends(target, ")") ? target.len : 0;
}

struct markup_cut markup_cut(struct str *rest)
{
    struct str text = *rest;
    size_t at = 0;
    size_t len = 0;
    for (; at < text.len; at++) {
        len = text.ptr[at] == '<'   ? tag_length(str_skip(text, at))
              : text.ptr[at] == ']' ? target_length(str_skip(text, at))
                                    : 0;
        if (len) {
            break;
        }
    }
    *rest = str_skip(text, at + len);
    return (struct markup_cut){str_head(text, at), str_head(str_skip(text, at), len)};
}
