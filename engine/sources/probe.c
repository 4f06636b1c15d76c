#include "sources/probe.h"

#include "pages/path.h"
#include "sources/github.h"
#include "sources/site.h"
#include "sources/sitemap.h"

#include <ctype.h>

#define MAX_REF_PARTS 5
#define MAX_SITEMAPS 10
#define NAME_BYTES 64

enum listing {
    UNREAD,
    NO_SITEMAP,
    LISTS_NONE,
    LISTS_SOME,
};

static struct str name_from(struct arena *arena, struct str words)
{
    struct buf name = {.arena = arena};
    for (size_t i = 0; i < words.len && name.len < NAME_BYTES; i++) {
        if (isalnum((unsigned char)words.ptr[i])) {
            buf_putc(&name, (char)tolower(words.ptr[i]));
        } else if (name.len && i + 1 < words.len) {
            buf_putc(&name, '-');
        }
    }
    return name.len ? buf_str(&name) : STR("source");
}

static bool is_repository(struct arena *arena, struct str text)
{
    struct str name = text;
    struct str owner = str_cut(&name, '/');
    struct buf escaped = {.arena = arena};
    location_add_path(&escaped, text);
    return owner.len && name.len && !str_find(name, STR("/")) && str_eq(buf_str(&escaped), text);
}

bool probe_repository(struct errand *errand, const struct source *source)
{
    struct json *top = github_contents(errand, source, source->folder);
    return top && (str_is(json_text(json_get(top, "type")), "dir") ||
                   errand_fail(errand, "invalid_arguments", "The URL must name a folder."));
}

/* A branch's name may have slashes, so only GitHub knows where it ends and the folder begins. */
static bool find_ref(struct errand *errand, struct str both, struct source *source)
{
    source->folder = both;
    for (int part = 0; part < MAX_REF_PARTS && source->folder.len; part++) {
        str_cut(&source->folder, '/');
        source->ref = str_without_slash(str_head(both, both.len - source->folder.len));
        if (github_commit(errand, source).ptr) {
            return true;
        }
        if ((errand->status != 404 && errand->status != 422) || !errand_recover(errand)) {
            return false;
        }
    }
    return errand_fail(errand, "not_found", "The repository has no such branch or tag.");
}

static bool probe_github(struct errand *errand, struct str target, struct source *source)
{
    struct arena *arena = errand->arena;
    struct str rest = str_without_slash(str_skip(str_cut(&target, '?'), 1));
    struct str owner = str_cut(&rest, '/');
    struct str name = str_cut(&rest, '/');
    name.len -= str_ends(name, ".git") ? strlen(".git") : 0;
    source->api = errand->settings.github_api;
    source->repository = arena_printf(arena, "%.*s/%.*s", STR_FMT(owner), STR_FMT(name));
    struct str both = location_unescape(arena, str_skip(rest, strlen("tree/")));
    if (!is_repository(arena, source->repository) || (rest.len && !str_starts(rest, "tree/")) ||
        !both.ptr) {
        return errand_fail(errand, "invalid_arguments",
                           "A repository's URL ends in /OWNER/NAME, or in "
                           "/OWNER/NAME/tree/BRANCH/FOLDER.");
    }
    struct json *about = github_about(errand, source);
    source->is_private = github_is_private(errand, about);
    struct str current = json_text(json_get(about, "full_name"));
    source->repository = is_repository(arena, current) ? current : source->repository;
    if (!about || (both.len && !find_ref(errand, both, source))) {
        return false;
    }
    source->name = name_from(arena, str_last_segment(source->repository));
    source->scope = arena_printf(arena, "%.*s/%.*s", STR_FMT(errand->settings.github_url),
                                 STR_FMT(source->repository));
    source->url =
        arena_printf(arena, "%s%s%.*s", source->scope.ptr, rest.len ? "/" : "", STR_FMT(rest));
    return probe_repository(errand, source);
}

/* The folder that a page stands for, or else lies in. */
static struct str scope_of(const struct location *location)
{
    struct str target = location->target;
    struct str path = str_cut(&target, '?');
    struct str file = str_last_segment(path);
    const char *dot = file.len ? memrchr(file.ptr, '.', file.len) : NULL;
    bool is_file = dot && dot + 1 < file.ptr + file.len && isalpha((unsigned char)dot[1]);
    return str_without_slash(
        str_head(location->text, location->origin.len + path.len - (is_file ? file.len : 0)));
}

static bool lists_any(struct arena *arena, const struct sitemap *sitemap, struct str scope)
{
    for (size_t i = 0; i < BUF_COUNT(&sitemap->entries, struct sitemap_entry); i++) {
        struct location entry;
        if (sitemap_locate(arena, sitemap, i, STR_NONE, scope, &entry)) {
            return true;
        }
    }
    return false;
}

/* A few compressed bytes can be 5 MiB, so it is read once, and not kept. */
static enum listing listing_of(struct errand *errand, const struct exchange *exchange,
                               struct str scope)
{
    struct str key =
        arena_printf(errand->arena, "%.*s %.*s", STR_FMT(exchange->request.url), STR_FMT(scope));
    enum listing *listing = errand_note(errand, "sitemap", key, sizeof *listing);
    if (*listing == UNREAD) {
        struct arena *scratch = arena_new();
        struct sitemap sitemap;
        *listing = NO_SITEMAP;
        if (sitemap_read(scratch, exchange->response.body, ERRAND_MAX_BYTES, &sitemap)) {
            *listing = lists_any(scratch, &sitemap, scope) ? LISTS_SOME : LISTS_NONE;
        }
        arena_free(scratch);
    }
    return *listing;
}

static bool try_sitemap(struct errand *errand, const struct source *source, struct str candidate,
                        struct buf *found)
{
    struct location at;
    if (!location_read(errand->arena, source->url, candidate, &at) ||
        !location_is_within(source->scope, at.origin)) {
        return true;
    }
    struct str url = at.text;
    const struct exchange *exchange = site_get(errand, &at);
    if (exchange && listing_of(errand, exchange, source->scope) == LISTS_SOME) {
        buf_printf(found, "%s%s", found->len ? " " : "", url.ptr);
    }
    return errand_recover(errand);
}

static bool find_sitemaps(struct errand *errand, const struct location *start,
                          struct source *source)
{
    struct robots robots;
    struct buf found = {.arena = errand->arena};
    struct str own = arena_printf(errand->arena, "%.*s/sitemap.xml", STR_FMT(source->scope));
    if (!site_robots(errand, start, &robots) || !try_sitemap(errand, source, own, &found)) {
        return false;
    }
    size_t count = BUF_COUNT(&robots.sitemaps, struct str);
    bool is_top = str_eq(source->scope, start->origin);
    count = count > MAX_SITEMAPS || (found.len && !is_top) ? 0 : count;
    for (size_t i = 0; i < count; i++) {
        if (!try_sitemap(errand, source, BUF_ITEMS(&robots.sitemaps, struct str)[i], &found)) {
            return false;
        }
    }
    if (!found.len && !try_sitemap(errand, source, STR("/sitemap.xml"), &found)) {
        return false;
    }
    source->sitemaps = found.len ? buf_str(&found) : STR_NONE;
    return true;
}

static bool probe_site(struct errand *errand, struct location at, bool must_crawl,
                       struct source *source)
{
    struct str asked = scope_of(&at);
    const struct exchange *exchange = site_get(errand, &at);
    struct html_page page;
    enum site_format format;
    if (!exchange) {
        return false;
    }
    source->url = at.text;
    source->is_private = errand_went_inside(errand);
    source->name = name_from(errand->arena, at.host);
    enum listing listing = listing_of(errand, exchange, at.origin);
    if (listing != NO_SITEMAP) {
        source->sitemaps = at.text;
        source->scope = at.origin;
        return listing == LISTS_SOME ||
               errand_fail(errand, "not_found", "The sitemap lists no page of its own site.");
    }
    source->scope = location_is_within(at.text, asked) ? asked : scope_of(&at);
    return (must_crawl || find_sitemaps(errand, &at, source)) &&
           site_read(errand, exchange, &page, &format) &&
           (format != SITE_DATA ||
            errand_fail(errand, "unsupported_type", "This is neither a web page nor a sitemap."));
}

bool probe_url(struct errand *errand, struct location given, bool must_crawl, struct source *source)
{
    struct location home;
    if (location_read(errand->arena, STR_NONE, errand->settings.github_url, &home) &&
        (str_eq(given.origin, home.origin) ||
         (str_is(home.host, "github.com") &&
          str_has_word(STR("github.com www.github.com"), given.host)))) {
        return probe_github(errand, given.target, source);
    }
    if (source->token.len) {
        return errand_fail(errand, "invalid_arguments",
                           "A token is only for a repository on %.*s, so nothing was sent.",
                           STR_FMT(errand->settings.github_url));
    }
    return probe_site(errand, given, must_crawl, source);
}
