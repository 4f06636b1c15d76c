#include "oauth/document.h"

#include "accounts/app.h"
#include "accounts/event.h"
#include "base/embed.h"
#include "oauth/approval.h"
#include "oauth/metadata.h"
#include "oauth/redirect.h"

#define MAX_URL_BYTES 512

EMBED(oauth_document_store_sql, "engine/oauth/document_store.sql");

static bool is_dot_segment(struct str segment)
{
    static const char *const spellings[] = {".", "..", "%2e", "%2e.", ".%2e", "%2e%2e"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (str_is_nocase(segment, spellings[i])) {
            return true;
        }
    }
    return false;
}

bool document_is_url(struct arena *arena, struct str client_id)
{
    struct url url;
    if (client_id.len > MAX_URL_BYTES || !url_parse_https(arena, client_id, &url)) {
        return false;
    }
    struct str path = str_cut(&url.after_port, '?');
    bool is_fit = path.len;
    while (is_fit && path.len) {
        is_fit = !is_dot_segment(str_cut(&path, '/'));
    }
    return is_fit;
}

static bool adds_untrusted_redirect(struct arena *arena, const struct approval_rules *rules,
                                    const struct app *app, struct str uris)
{
    while (uris.len) {
        struct str uri = str_cut(&uris, ' ');
        if (!str_has_word(app->redirect_uris, uri) &&
            !approval_is_free(arena, rules, app->client_id, uri)) {
            return true;
        }
    }
    return false;
}

/* Inside a transaction, and after lock(). */
static const char *store(struct db *db, struct app *app, struct str text)
{
    struct approval_rules rules = approval_load_rules(db);
    struct client_metadata metadata;
    const char *problem =
        metadata_read_document(db->arena, app->client_id, text, rules.editor_schemes, &metadata);
    if (problem) {
        return problem;
    }
    bool loses_approval = app->has_document && !app->is_pending && !app->is_revoked &&
                          adds_untrusted_redirect(db->arena, &rules, app, metadata.redirect_uris);
    if (!app->has_document) {
        app_make_room(db);
    }
    db_query(db, oauth_document_store_sql, db_text(app->client_id), db_text(metadata.name),
             db_text(metadata.redirect_uris), db_text(metadata.jwks), db_text(metadata.jwks_uri),
             db_bool(metadata.key_is_optional), db_bool(loses_approval));
    app_load(db, app->client_id, app);
    approval_review(db, &rules, app);
    if (loses_approval) {
        event_refusal(
            db, &(struct event){
                    "app.pending", .app = app->id,
                    .detail = STR("its document added a redirect address that is not trusted")});
    }
    return NULL;
}

/* Holds the id, whether or not an app has it yet, and the app if one does. */
static const char *lock(struct db *db, struct str client_id, struct app *app)
{
    if (!document_is_url(db->arena, client_id)) {
        return "the id must be an https URL with a path, of at most 512 bytes";
    }
    db_query(db, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", db_text(client_id));
    db_query(db, "SELECT FROM apps WHERE client_id = $1 FOR NO KEY UPDATE", db_text(client_id));
    app_load(db, client_id, app);
    return NULL;
}

const char *document_fetch(struct db *db, const struct outbound_config *config, struct copy *copy)
{
    const char *problem = copy_fetch(db, config, copy);
    if (problem) {
        return problem;
    }
    struct app app;
    db_begin(db);
    problem = lock(db, copy->url, &app);
    if (!problem && !app.is_pinned) {
        problem = store(db, &app, copy->body);
    }
    if (!problem && !app.is_pinned) {
        copy->app = app.id;
        copy_claim(db, copy);
        copy_keep(db, copy);
    }
    db_commit(db);
    return problem;
}

const char *document_pin(struct db *db, struct str client_id, struct str text, struct uuid *id)
{
    struct app app = {0};
    const char *problem = lock(db, client_id, &app);
    problem = problem ? problem : store(db, &app, text);
    *id = app.id;
    if (problem) {
        return problem;
    }
    db_query(db, "DELETE FROM app_copies WHERE app_id = $1 AND kind = 'document'", db_uuid(app.id));
    return app_set_pinned(db, app.id, true);
}
