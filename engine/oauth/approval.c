#include "oauth/approval.h"

#include "oauth/redirect.h"

struct approval_rules approval_load_rules(struct db *db)
{
    struct db_rows row = db_select(db, "SELECT registration, client_documents, trusted_hosts, "
                                       "editor_schemes, document_domains FROM settings");
    return (struct approval_rules){
        .approves_by_rule = str_is(db_get_text(row, 0, 0), "trusted"),
        .is_closed = str_is(db_get_text(row, 0, 0), "closed"),
        .takes_documents = db_get_bool(row, 0, 1),
        .trusted_hosts = db_get_text(row, 0, 2),
        .editor_schemes = db_get_text(row, 0, 3),
        .document_domains = db_get_text(row, 0, 4),
    };
}

static bool is_within(struct str host, struct str domain)
{
    size_t extra = host.len - domain.len;
    return domain.len && host.len >= domain.len && str_eq(str_skip(host, extra), domain) &&
           (!extra || host.ptr[extra - 1] == '.');
}

/* A trusted domain vouches for its own hosts, in the documents that it publishes. */
static bool is_vouched_for(struct arena *arena, struct str domains, struct str client_id,
                           struct str host)
{
    struct url document;
    if (!url_parse(arena, client_id, &document)) {
        return false;
    }
    while (domains.len) {
        struct str domain = str_cut(&domains, ' ');
        if (is_within(document.host, domain) && is_within(host, domain)) {
            return true;
        }
    }
    return false;
}

bool approval_is_free(struct arena *arena, const struct approval_rules *rules, struct str client_id,
                      struct str redirect_uri)
{
    struct url url;
    if (!redirect_is_acceptable(arena, rules->editor_schemes, redirect_uri)) {
        return false;
    }
    return redirect_classify(arena, redirect_uri, &url) != REDIRECT_WEB ||
           str_has_word(rules->trusted_hosts, url.host) ||
           is_vouched_for(arena, rules->document_domains, client_id, url.host);
}

void approval_review(struct db *db, const struct approval_rules *rules, struct app *app)
{
    if (app->is_revoked ||
        !(app->is_pending ? rules->approves_by_rule : app->is_approved_by_rule)) {
        return;
    }
    bool is_free = app->redirect_uris.len;
    for (struct str uris = app->redirect_uris; is_free && uris.len;) {
        is_free = approval_is_free(db->arena, rules, app->client_id, str_cut(&uris, ' '));
    }
    if (is_free == app->is_approved_by_rule) {
        return;
    }
    db_query(db,
             "UPDATE apps SET approved_by_rule = $2, "
             "status = CASE WHEN $2 THEN 'approved' ELSE 'pending' END::app_status "
             "WHERE id = $1 AND (status = 'pending' OR (status = 'approved' AND approved_by_rule))",
             db_uuid(app->id), db_bool(is_free));
    app->is_approved_by_rule = is_free;
    app->is_pending = !is_free;
}
