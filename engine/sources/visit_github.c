/* A key is a path from the top of the repository, after a slash. */
#include "base/text.h"
#include "pages/file_text.h"
#include "pages/path.h"
#include "sources/github.h"
#include "sources/visit.h"

#define MAX_KEY_BYTES 1500
#define LINK_MODE "120000"

/* With a slash at each end. */
static struct str mirrored_folder(const struct visit *visit)
{
    struct str folder = visit->source->folder;
    return arena_printf(visit->errand.arena, "/%.*s%s", STR_FMT(folder), folder.len ? "/" : "");
}

static bool begins_with(struct str text, struct str prefix)
{
    return str_eq(str_head(text, prefix.len), prefix);
}

/* As in an import, what is hidden is left out. */
static bool is_mirrored(struct str key, struct str folder)
{
    return begins_with(key, folder) && !str_find(str_skip(key, folder.len - 1), STR("/."));
}

static enum visit_outcome list_tree(struct visit *visit)
{
    struct str folder = mirrored_folder(visit);
    bool is_deep = begins_with(visit->key, folder);
    struct json *entries = github_tree(&visit->errand, visit->source, visit->version, &is_deep);
    JSON_EACH (entry, entries) {
        struct str type = json_text(json_get(entry, "type"));
        struct str id = json_text(json_get(entry, "sha"));
        struct str path = json_text(json_get(entry, "path"));
        bool is_tree = str_is(type, "tree");
        struct str key = arena_printf(visit->errand.arena, "%.*s%.*s%s", STR_FMT(visit->key),
                                      STR_FMT(path), is_tree ? "/" : "");
        bool is_wanted = is_tree
                             ? !is_deep && (is_mirrored(key, folder) || begins_with(folder, key))
                             : str_is(type, "blob") && path_extension_length(key) &&
                                   !str_is(json_text(json_get(entry, "mode")), LINK_MODE) &&
                                   is_mirrored(key, folder);
        if (is_wanted && text_is_storable(id)) {
            visit_add(visit, text_head_bytes(key, MAX_KEY_BYTES), is_tree, id);
        }
    }
    return entries ? VISIT_NO_PAGE : VISIT_FAILED;
}

static enum visit_outcome read_file(struct visit *visit)
{
    struct errand *errand = &visit->errand;
    struct str bytes = github_file(errand, visit->source, visit->key, visit->version);
    struct file_text text;
    if (!bytes.ptr) {
        return str_is(str_from(errand->error), "too_large") ? VISIT_KEPT : VISIT_FAILED;
    }
    if (file_text_decode(errand->arena, bytes, NULL, &text)) {
        errand_fail(errand, "unsupported_type",
                    "It is not UTF-8, and has no byte order mark that says what it is.");
        return VISIT_KEPT;
    }
    visit->name = str_skip(visit->key, mirrored_folder(visit).len);
    visit->body = text.body;
    return VISIT_PAGE;
}

enum visit_outcome visit_github(struct visit *visit)
{
    if (visit->key.len) {
        return visit->is_listing ? list_tree(visit) : read_file(visit);
    }
    /* Everything else is asked for by its id, so a push during the sync mixes nothing in. */
    struct str commit = github_commit(&visit->errand, visit->source);
    if (!commit.ptr) {
        return VISIT_FAILED;
    }
    /* Asked second, so that a commit which was never public cannot pass for it. */
    if (visit->source->token.len) {
        const struct json *about = github_about(&visit->errand, visit->source);
        if (!about) {
            return VISIT_FAILED;
        }
        visit->is_private = github_is_private(&visit->errand, about);
    } else {
        visit->is_private = github_is_enterprise(&visit->errand);
    }
    visit_add(visit, STR("/"), true, commit);
    return VISIT_NO_PAGE;
}
