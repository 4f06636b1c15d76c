#include "models/provider.h"

#include "accounts/vault.h"
#include "base/text.h"
#include "base/url.h"

#define MAX_KEY_BYTES 1024

static bool fits_a_header(struct str key)
{
    return text_is_visible_ascii(key) && key.len <= MAX_KEY_BYTES;
}

const char *model_provider_check(struct arena *arena, struct section *section)
{
    struct model_provider *provider = CONTAINER_OF(section, struct model_provider, section);
    struct url url;
    url_parse(arena, provider->url, &url);
    provider->origin = url.origin;
    provider->url.len -= str_ends(provider->url, "/");
    if (str_ends(provider->url, "/embeddings") || str_ends(provider->url, "/completions") ||
        str_find(provider->url, STR("?"))) {
        return "url is the base of the API, such as https://openrouter.ai/api/v1";
    }
    return fits_a_header(provider->key) ? NULL
                                        : "key has a space, or a character that is not ASCII";
}

static struct str context_of(struct arena *arena, const struct model_provider *provider,
                             struct uuid workspace)
{
    return arena_printf(arena, "model key %s %s", uuid_to_text(arena, workspace).ptr,
                        provider->origin.ptr);
}

struct str model_key_from(struct arena *arena, const struct model_provider *provider,
                          struct uuid workspace, struct str sealed)
{
    if (sealed.ptr) {
        return vault_open(arena, context_of(arena, provider, workspace), sealed);
    }
    if (provider->needs_own_key) {
        return STR_NONE;
    }
    return provider->key.ptr ? provider->key : STR("");
}

struct str model_key(struct db *db, const struct model_provider *provider, struct uuid workspace)
{
    struct db_rows row =
        db_query(db, "SELECT sealed_key FROM model_keys WHERE workspace_id = $1 AND origin = $2",
                 db_uuid(workspace), db_text(provider->origin));
    return db->failure ? STR_NONE
                       : model_key_from(db->arena, provider, workspace, db_get_text(row, 0, 0));
}

const char *model_key_set(struct db *db, const struct model_provider *provider,
                          struct uuid workspace, struct str key)
{
    if (!fits_a_header(key)) {
        return "a key is up to 1,024 ASCII characters, with no space";
    }
    db_query(db, "DELETE FROM model_keys WHERE workspace_id = $1 AND origin = $2",
             db_uuid(workspace), db_text(provider->origin));
    if (key.len) {
        db_query(db, "INSERT INTO model_keys VALUES ($1, $2, $3)", db_uuid(workspace),
                 db_text(provider->origin),
                 db_bytes(vault_seal(db->arena, context_of(db->arena, provider, workspace), key)));
    }
    return NULL;
}

struct fetch_request model_request(struct arena *arena, const struct model_provider *provider,
                                   struct str key, const char *path, const struct json *body)
{
    const char **headers = arena_calloc(arena, 3, sizeof *headers);
    headers[0] = "Content-Type: application/json";
    headers[1] =
        key.len ? arena_printf(arena, "Authorization: Bearer %.*s", STR_FMT(key)).ptr : NULL;
    return (struct fetch_request){
        .purpose = OUTBOUND_PROVIDERS,
        .url = arena_printf(arena, "%.*s/%s", STR_FMT(provider->url), path),
        .trusted = provider->url,
        .method = "POST",
        .headers = headers,
        .body = json_to_text(arena, body),
    };
}
