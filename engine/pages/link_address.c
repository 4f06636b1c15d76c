#include "pages/link_address.h"

#include "accounts/unicode.h"
#include "base/buf.h"
#include "base/percent.h"
#include "html/entities.h"
#include "pages/media.h"
#include "pages/path.h"

#include <ctype.h>
#include <stdlib.h>

/* Room for the longest path with every byte escaped, and a climb from the deepest folder. */
#define PLACE_MAX_BYTES 1536
/* Docusaurus serves its pages below the first. It and Hugo serve the second's files at the top. */
#define SITE_PAGES "docs/"
#define SITE_MEDIA "static/"
/* Hugo serves these pages at the top. */
#define SITE_CONTENT "content/"

static bool is_url(const struct written_link *link)
{
    return link->syntax == LINK_URL || link->syntax == LINK_ANGLED;
}

static bool leads_elsewhere(struct str place)
{
    size_t len = 0;
    while (len < place.len &&
           (isalnum((unsigned char)place.ptr[len]) || (len && strchr("+-.", place.ptr[len])))) {
        len++;
    }
    return str_starts(str_skip(place, len), ":") || str_starts(place, "//") ||
           str_starts(place, "{");
}

/* Returns how many bytes it took. */
static size_t unescape_one(struct buf *out, struct str rest)
{
    const unsigned char *c = (const unsigned char *)rest.ptr;
    if (c[0] == '\\' && rest.len > 1 && ispunct(c[1])) {
        buf_putc(out, rest.ptr[1]);
        return 2;
    }
    int escaped = c[0] == '%' ? percent_byte_at(rest, 0) : -1;
    if (escaped >= 0) {
        buf_putc(out, (char)escaped);
        return 3;
    }
    const char *end = c[0] == '&' ? str_find(str_head(rest, ENTITY_MAX_BYTES), STR(";")) : NULL;
    size_t len = end ? (size_t)(end + 1 - rest.ptr) : 0;
    if (len && entity_decode(out, str_head(rest, len))) {
        return len;
    }
    buf_putc(out, rest.ptr[0]);
    return 1;
}

static struct str decode(struct arena *arena, const struct written_link *link)
{
    struct buf out = {.arena = arena};
    for (struct str rest = link->place; is_url(link) && rest.len;) {
        rest = str_skip(rest, unescape_one(&out, rest));
    }
    return unicode_normalise(arena, is_url(link) ? buf_str(&out) : link->place, 0);
}

struct str link_fragment(struct arena *arena, const struct written_link *link)
{
    return decode(arena, &(struct written_link){.syntax = link->syntax, .place = link->fragment});
}

static struct str follow(struct arena *arena, struct str folder, struct str way)
{
    struct buf path = {.arena = arena};
    buf_add(&path, str_starts(way, "/") ? STR("") : folder);
    while (way.len) {
        struct str segment = str_cut(&way, '/');
        if (str_is(segment, "..") && path.len && !str_is(str_last_segment(buf_str(&path)), "..")) {
            path.len = path_folder(buf_str(&path)).len;
        } else if (segment.len && !str_is(segment, ".")) {
            buf_puts(&path, path.len ? "/" : "");
            buf_add(&path, segment);
        }
    }
    return buf_str(&path);
}

/* MkDocs and Hugo serve guides/install as a folder, so ../setup there means guides/setup. */
static struct str url_fallback(struct arena *arena, struct str from, struct str way)
{
    if (!str_starts(way, "/")) {
        return str_starts(way, "../") ? follow(arena, from, way) : STR("");
    }
    struct str path = follow(arena, from, way);
    if (str_starts(from, SITE_CONTENT) && !media_type(path)) {
        return follow(arena, STR("content"), path);
    }
    if (str_starts(path, SITE_PAGES)) {
        return str_skip(path, strlen(SITE_PAGES));
    }
    return media_type(path) ? arena_printf(arena, SITE_MEDIA "%.*s", STR_FMT(path)) : STR("");
}

static struct str without_extension(struct str name)
{
    return str_head(name, name.len - path_extension_length(name));
}

bool link_address(struct arena *arena, struct str from, const struct written_link *link,
                  struct link_address *address)
{
    bool is_external = is_url(link) ? leads_elsewhere(link->place)
                                    : str_find(link->place, STR("://")) != NULL ||
                                          str_find(link->label, STR("://")) != NULL;
    struct str given =
        is_external || link->place.len > PLACE_MAX_BYTES ? STR_NONE : decode(arena, link);
    if (!given.ptr || given.len > PLACE_MAX_BYTES) {
        return false;
    }
    struct str way = without_extension(given);
    *address =
        (struct link_address){follow(arena, path_folder(from), way), STR(""), STR(""), STR("")};
    if (str_starts(way, "/") || (is_url(link) && way.len == given.len)) {
        address->fallback = url_fallback(arena, from, way);
    } else if (!is_url(link) && !str_starts(way, ".") && way.len <= PATH_MAX_BYTES) {
        address->fallback = follow(arena, STR(""), way);
        address->name = path_link_name(arena, address->fallback);
        if (link->label.len && link->label.len <= PATH_MAX_BYTES) {
            address->label = path_link_name(arena, without_extension(link->label));
        }
    }
    return true;
}

bool link_is_relative(const struct written_link *link)
{
    return is_url(link) ? !str_starts(link->place, "/") : str_starts(link->place, ".");
}

static struct str way_between(struct arena *arena, struct str folder, struct str to)
{
    while (folder.len) {
        struct str rest[] = {folder, to};
        if (!str_eq(str_cut(&rest[0], '/'), str_cut(&rest[1], '/')) || rest[1].len == 0) {
            break;
        }
        folder = rest[0];
        to = rest[1];
    }
    struct buf way = {.arena = arena};
    while (folder.len) {
        str_cut(&folder, '/');
        buf_puts(&way, folder.len || to.len ? "../" : "..");
    }
    buf_add(&way, to);
    return way.len ? buf_str(&way) : STR(".");
}

static struct str from_top(struct arena *arena, const char *prefix, struct str path)
{
    return arena_printf(arena, "/%s%.*s", prefix, STR_FMT(path));
}

static struct str way_in_style(struct arena *arena, const struct written_link *link,
                               struct str from, struct str to, enum link_style style)
{
    bool is_relative = link_is_relative(link);
    if (style == STYLE_EXACT) {
        return is_relative ? way_between(arena, path_folder(from), to) : from_top(arena, "", to);
    }
    bool is_content = str_starts(from, SITE_CONTENT) && str_starts(to, SITE_CONTENT);
    struct str served = str_skip(to, is_content ? strlen(SITE_CONTENT) : 0);
    if (!is_url(link) && !str_starts(link->place, "/")) {
        return style == STYLE_NAME              ? str_last_segment(to)
               : link->syntax == LINK_SHORTCODE ? served
                                                : to;
    }
    if (is_relative) {
        return way_between(arena, from, to);
    }
    if (is_content) {
        return from_top(arena, "", served);
    }
    return str_starts(to, SITE_MEDIA) ? from_top(arena, "", str_skip(to, strlen(SITE_MEDIA)))
                                      : from_top(arena, SITE_PAGES, to);
}

static bool escapes_accents(struct str place)
{
    for (size_t i = 0; i + 1 < place.len; i++) {
        if (place.ptr[i] == '%' && strchr("CDEFcdef", place.ptr[i + 1])) {
            return true;
        }
    }
    return false;
}

/* False if the syntax has no escape for some character. */
static bool encode(struct buf *out, const struct written_link *link, struct str way)
{
    static const char *const unspellable[] = {
        [LINK_WIKI] = "[]|#^`<", [LINK_SHORTCODE] = "\"#^`", [LINK_MODULE] = "\"'#^`"};
    bool keeps_accents = !escapes_accents(link->place);
    bool keeps_spaces = link->syntax == LINK_ANGLED || str_find(link->place, STR(" "));
    /* A comma ends a value in front matter, as an outer one does in a srcset. */
    bool keeps_commas = !link->is_unsure;
    for (size_t i = 0; i < way.len; i++) {
        unsigned char c = (unsigned char)way.ptr[i];
        bool is_inner = i > 0 && i + 1 < way.len;
        if (!is_url(link) && (strchr(unspellable[link->syntax], c) || way.ptr[i] == link->quote ||
                              (c == ' ' && !is_inner))) {
            return false;
        }
        if (!is_url(link) || isalnum(c) || strchr("/-._~+!$;", c) ||
            (c == ',' && keeps_commas && is_inner) || (c >= 0x80 && keeps_accents) ||
            (c == ' ' && keeps_spaces && is_inner)) {
            buf_putc(out, (char)c);
        } else {
            buf_printf(out, "%%%02X", c);
        }
    }
    return true;
}

/* A destination may begin a line, where these would be an underline, a rule or a fence. */
static bool could_open_block(struct str way)
{
    return str_starts(way, "-") || str_starts(way, "___") || str_starts(way, "~~~");
}

struct str link_spell(struct arena *arena, const struct written_link *link, struct str from,
                      struct str to, enum link_style style)
{
    struct str old = link->place;
    struct str way = way_in_style(arena, link, from, to, style);
    struct buf out = {.arena = arena};
    if (link_is_relative(link) && !str_starts(way, ".") &&
        (str_starts(old, "./") || !is_url(link) || could_open_block(way))) {
        buf_puts(&out, "./");
    }
    if (!encode(&out, link, way)) {
        return STR_NONE;
    }
    buf_add(&out, str_skip(old, without_extension(old).len));
    if (str_ends(old, "/") && !str_ends(way, "/")) {
        buf_putc(&out, '/');
    }
    return buf_str(&out);
}
