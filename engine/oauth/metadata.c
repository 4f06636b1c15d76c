#include "oauth/metadata.h"

#include "base/text.h"
#include "oauth/redirect.h"

#include <utf8proc.h>

#define MAX_NAME_CHARS 80
#define MAX_REDIRECT_BYTES 4096
#define ZERO_WIDTH_NON_JOINER 0x200c
#define ZERO_WIDTH_JOINER 0x200d

static bool is_given(const struct json *value)
{
    return value && value->type != JSON_NULL;
}

static bool is_space(utf8proc_category_t category)
{
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

/* One line, with nothing that could reorder the words around it. Joiners spell real words. */
static struct str display_name(struct arena *arena, struct str claimed)
{
    struct buf name = {.arena = arena};
    while (claimed.len) {
        struct str character = text_head_chars(str_head(claimed, 4), 1);
        claimed = str_skip(claimed, character.len);
        utf8proc_int32_t code = 0;
        utf8proc_iterate((const uint8_t *)character.ptr, (utf8proc_ssize_t)character.len, &code);
        utf8proc_category_t category = utf8proc_category(code);
        bool in_word = name.len && !str_ends(buf_str(&name), " ");
        bool joins = in_word && (code == ZERO_WIDTH_NON_JOINER || code == ZERO_WIDTH_JOINER);
        if (is_space(category)) {
            buf_puts(&name, in_word ? " " : "");
        } else if (category != UTF8PROC_CATEGORY_CF || joins) {
            buf_add(&name, character);
        }
    }
    struct str shown = str_trim(text_head_chars(buf_str(&name), MAX_NAME_CHARS));
    return shown.len ? shown : STR("Unnamed app");
}

static const char *read_redirects(struct arena *arena, const struct json *list, struct str *uris)
{
    if (!json_is(list, JSON_ARRAY)) {
        return "redirect_uris must be a list.";
    }
    struct buf kept = {.arena = arena};
    JSON_EACH (item, list) {
        struct url url;
        struct str uri = json_text(item);
        if (redirect_classify(arena, uri, &url) == REDIRECT_REFUSED ||
            str_has_word(buf_str(&kept), uri)) {
            continue;
        }
        buf_printf(&kept, "%s%.*s", kept.len ? " " : "", STR_FMT(uri));
        if (kept.len > MAX_REDIRECT_BYTES) {
            return "The redirect URIs are longer than 4096 bytes together.";
        }
    }
    *uris = buf_str(&kept);
    return kept.len ? NULL
                    : "A redirect URI must be https, http on loopback, or a known editor's scheme, "
                      "with no user name and no fragment.";
}

static bool defaults_to_or_lists(const struct json *list, const char *wanted)
{
    JSON_EACH (item, list) {
        if (str_is(json_text(item), wanted)) {
            return json_is(list, JSON_ARRAY);
        }
    }
    return !is_given(list);
}

static const char *check_members(const struct json *document)
{
    const struct json *name = json_get(document, "client_name");
    const struct json *method = json_get(document, "token_endpoint_auth_method");
    if (!json_is(document, JSON_OBJECT)) {
        return "The metadata must be a JSON object.";
    }
    if ((is_given(name) && !json_is(name, JSON_STRING)) ||
        (is_given(method) && !json_is(method, JSON_STRING))) {
        return "client_name and token_endpoint_auth_method must be strings.";
    }
    if (!defaults_to_or_lists(json_get(document, "grant_types"), "authorization_code")) {
        return "grant_types must be a list that includes authorization_code.";
    }
    if (!defaults_to_or_lists(json_get(document, "response_types"), "code")) {
        return "response_types must be a list that includes code.";
    }
    return NULL;
}

struct metadata_problem metadata_read(struct arena *arena, const struct json *document,
                                      struct client_metadata *metadata)
{
    const char *problem = check_members(document);
    if (problem) {
        return (struct metadata_problem){"invalid_client_metadata", problem};
    }
    problem = read_redirects(arena, json_get(document, "redirect_uris"), &metadata->redirect_uris);
    if (problem) {
        return (struct metadata_problem){"invalid_redirect_uri", problem};
    }
    metadata->name = display_name(arena, json_text(json_get(document, "client_name")));
    /* The RFC's default also stands in for a method that we lack: never a downgrade to none. */
    struct str method = json_text(json_get(document, "token_endpoint_auth_method"));
    bool is_ours = str_is(method, "none") || str_is(method, "client_secret_post");
    metadata->auth_method = is_ours ? method : STR("client_secret_basic");
    return (struct metadata_problem){0};
}
