#include "issuers/connect.h"

#include "accounts/event.h"
#include "accounts/scope.h"
#include "base/embed.h"
#include "base/text.h"
#include "gate/token.h"
#include "identity/admit.h"
#include "identity/roles.h"

#define MAX_NAME_CHARS 60
#define LAPSED "This connection has reached its time limit. Get a new token from the issuer."
#define ENDED "This connection has ended. Restore it in the console, under Connected apps."

EMBED(connect_history_sql, "engine/issuers/connect_history.sql");
EMBED(connect_app_sql, "engine/issuers/connect_app.sql");
EMBED(connect_others_sql, "engine/issuers/connect_others.sql");
EMBED(connect_reach_sql, "engine/issuers/connect_reach.sql");
EMBED(connect_renew_sql, "engine/issuers/connect_renew.sql");
EMBED(connect_state_sql, "engine/issuers/connect_state.sql");

enum other_column {
    GRANT,
    IS_THIS_RESOURCE,
    AGREED,
    SEEN,
    WAS_CUT_OFF,
    LAPSED_S,
};

struct meeting {
    struct db *db;
    const struct issuer *issuer;
    const struct vouch *vouch;
    struct str resource;
    struct wire_authority *authority; /* as far as it is known */
    bool is_paused;
    bool roles_changed;
};

/* Each of these steps returns NULL, or why the token is barred. */

static const char *admit_person(struct meeting *meeting)
{
    struct db *db = meeting->db;
    const struct issuer *issuer = meeting->issuer;
    struct person person =
        rules_read_person(db->arena, &issuer->rules, issuer->url, meeting->vouch->claims);
    struct db_value issued = db_int(meeting->vouch->issued_s);
    struct db_rows history =
        db_query(db, connect_history_sql, db_text(person.issuer), db_text(person.subject), issued);
    if (db_get_bool(history, 0, 0)) {
        return "Your account here was removed or unlinked after this token was issued.";
    }
    if (db_get_text(history, 0, 1).ptr) {
        person.groups = json_parse_stored(db->arena, db_get_text(history, 0, 1));
    }
    struct admission admission = {.rules = &issuer->rules,
                                  .source = roles_source_of_tokens(db->arena, issuer->url)};
    const char *problem = identity_admit(db, &person, &admission);
    meeting->authority->user = admission.user.id;
    meeting->roles_changed = admission.roles_changed;
    /* One client's token may lack the address by which another's is admitted. */
    if (admission.is_shut_out && (person.email.ptr || !issuer->rules.admit_domains.len)) {
        meeting->roles_changed = roles_apply(db, admission.user.id, admission.source, NULL, NULL);
    }
    db_query(db,
             "UPDATE identities SET token_issued_s = $2, token_groups = $3::json"
             " WHERE id = $1 AND coalesce(token_issued_s, 0) <= $2",
             db_uuid(admission.identity), issued,
             db_text(person.groups ? json_to_text(db->arena, person.groups) : STR_NONE));
    if (problem) {
        struct str detail = arena_printf(db->arena, "%s (%.*s at %.*s)", problem,
                                         STR_FMT(person.subject), STR_FMT(issuer->url));
        event_refusal(
            db, &(struct event){"token.refused", .user = admission.user.id, .detail = detail});
    }
    return problem;
}

static struct db_rows read_app(struct meeting *meeting, struct str client_id)
{
    return db_query(meeting->db,
                    "SELECT a.id, a.status, u.may_connect AND s.connected_apps"
                    " AND NOT u.is_unconfirmed"
                    " FROM apps a, users u, settings s"
                    " WHERE a.client_id = $1 AND a.kind = 'outside' AND u.id = $2",
                    db_text(client_id), db_uuid(meeting->authority->user));
}

/* Neither an issuer's URL nor a client document's has a fragment, so the id is no other app's. */
static const char *find_app(struct meeting *meeting)
{
    struct db *db = meeting->db;
    struct str client = meeting->vouch->client;
    struct str client_id =
        arena_printf(db->arena, "%.*s#%.*s", STR_FMT(meeting->issuer->url), STR_FMT(client));
    struct db_rows app = read_app(meeting, client_id);
    if (!app.count) {
        struct str name = arena_printf(db->arena, "%.*s at %.*s",
                                       STR_FMT(text_head_chars(client, MAX_NAME_CHARS)),
                                       STR_FMT(meeting->issuer->section.name));
        db_query(db, connect_app_sql, db_text(client_id), db_text(name));
        app = read_app(meeting, client_id);
    }
    meeting->authority->app = db_get_uuid(app, 0, 0);
    meeting->is_paused = !db_get_bool(app, 0, 2);
    struct str status = db_get_text(app, 0, 1);
    return !app.count                  ? "This server takes no new apps."
           : str_is(status, "revoked") ? "An administrator has revoked this app."
           : str_is(status, "pending") ? "This app is waiting for an administrator's approval."
                                       : NULL;
}

static uint32_t scopes_in(struct db_rows rows, int row, enum other_column column)
{
    return scopes_implied(scopes_parse(db_get_text(rows, row, (int)column), NULL));
}

static void note_seen(struct db *db, struct uuid grant, uint32_t scopes)
{
    db_query(db, "UPDATE grants SET issuer_scope = $2 WHERE id = $1", db_uuid(grant),
             db_text(scopes_text(db->arena, scopes)));
}

/* A scope that is new has been agreed to at the issuer. One that was unticked here stays so. */
static void widen(struct meeting *meeting, struct db_rows own)
{
    struct db *db = meeting->db;
    struct uuid grant = meeting->authority->grant;
    uint32_t news = meeting->vouch->scopes & ~scopes_in(own, 0, SEEN);
    if (!news) {
        return;
    }
    struct str scope = scopes_text(db->arena, scopes_implied(scopes_in(own, 0, AGREED) | news));
    if (db_query(db,
                 "UPDATE grants SET scope = $2 WHERE id = (SELECT id FROM grant_states"
                 " WHERE id = $1 AND end_reason IS NULL) RETURNING id",
                 db_uuid(grant), db_text(scope))
            .count) {
        event_record(db, &(struct event){"connection.changed", .grant = grant, .detail = scope});
    }
    note_seen(db, grant, scopes_in(own, 0, SEEN) | news);
}

static const char *record(struct meeting *meeting, struct db_rows others)
{
    struct grant_terms terms = {.user = meeting->authority->user,
                                .app = meeting->authority->app,
                                .scopes = meeting->vouch->scopes,
                                .resource = meeting->resource};
    for (int row = 0; row < others.count; row++) {
        if (db_get_bool(others, row, WAS_CUT_OFF)) {
            return ENDED;
        }
        uint32_t unticked = scopes_in(others, row, SEEN) & ~scopes_in(others, row, AGREED);
        for (uint32_t scope = 1; scope & SCOPES_ALL; scope <<= 1) {
            terms.scopes &= scopes_implied(scope) & unticked ? ~scope : SCOPES_ALL;
        }
    }
    if (!meeting->is_paused) {
        struct uuid grant = meeting->authority->grant = grant_create(meeting->db, &terms);
        note_seen(meeting->db, grant, meeting->vouch->scopes);
        db_query(meeting->db, connect_reach_sql, db_uuid(grant));
    }
    return NULL;
}

/* A time limit is nobody's decision, so a token from after it starts the same connection anew. */
static const char *renew(struct meeting *meeting, struct db_rows own)
{
    struct db *db = meeting->db;
    struct wire_authority *authority = meeting->authority;
    struct uuid lapsed = authority->grant;
    int64_t issued_s = meeting->vouch->issued_s;
    if (issued_s && issued_s < db_get_int(own, 0, LAPSED_S)) {
        return LAPSED;
    }
    authority->grant = UUID_NIL;
    if (!meeting->is_paused) {
        struct grant_terms terms = {.user = authority->user,
                                    .app = authority->app,
                                    .scopes = scopes_in(own, 0, AGREED),
                                    .resource = meeting->resource};
        authority->grant = connect_restore(db, lapsed, &terms);
        db_query(db, connect_renew_sql, db_uuid(authority->grant), db_uuid(lapsed));
    }
    return NULL;
}

/* Admission has locked the person, so two first calls at once record one connection. */
static const char *find_connection(struct meeting *meeting)
{
    struct wire_authority *authority = meeting->authority;
    struct db_rows others = db_query(meeting->db, connect_others_sql, db_uuid(authority->user),
                                     db_uuid(authority->app), db_text(meeting->resource));
    if (!db_get_bool(others, 0, IS_THIS_RESOURCE)) {
        return record(meeting, others);
    }
    authority->grant = db_get_uuid(others, 0, GRANT);
    const char *bar = db_get_int(others, 0, LAPSED_S) ? renew(meeting, others) : NULL;
    if (!bar) {
        widen(meeting, others);
    }
    return bar;
}

void connect_token(struct db *db, const struct issuer *issuer, struct str resource,
                   const struct vouch *vouch, struct wire_principal *principal)
{
    struct meeting meeting = {db, issuer, vouch, resource, .authority = &principal->authority};
    grant_begin(db);
    const char *bar = admit_person(&meeting);
    bar = bar ? bar : find_app(&meeting);
    bar = bar ? bar : find_connection(&meeting);
    if (db_commit(db) && meeting.roles_changed) {
        revocation_await(db);
    }

    struct db_rows state = db_query(db, connect_state_sql, db_uuid(principal->authority.grant),
                                    db_text(scopes_text(db->arena, vouch->scopes)));
    if (db->failure) {
        principal->verdict = WIRE_TOKEN_UNCHECKED;
    } else if (state.count && !bar) {
        token_describe(principal, state);
    } else if (!bar && uuid_is_nil(principal->authority.grant) && meeting.is_paused) {
        principal->verdict = WIRE_TOKEN_PAUSED;
        principal->resource = resource;
    } else {
        principal->verdict = WIRE_TOKEN_BARRED;
        principal->scope = str_from(bar ? bar : ENDED);
    }
}

struct uuid connect_restore(struct db *db, struct uuid ended, const struct grant_terms *terms)
{
    /* The person is locked first, as for a call. */
    db_query(db, "SELECT FROM users WHERE id = $1 FOR NO KEY UPDATE", db_uuid(terms->user));
    struct db_rows old =
        db_query(db, "SELECT issuer_scope FROM grants WHERE id = $1 AND issuer_scope IS NOT NULL",
                 db_uuid(ended));
    struct uuid grant = old.count ? grant_create(db, terms) : UUID_NIL;
    if (!uuid_is_nil(grant)) {
        grants_end_lapsed(db, terms->user);
        db_query(db, "UPDATE grants SET issuer_scope = NULL WHERE id = $1", db_uuid(ended));
        db_query(db,
                 "UPDATE grants SET issuer_scope = $2, (audit_mode, audit_until) ="
                 " (SELECT audit_mode, audit_until FROM grants WHERE id = $3) WHERE id = $1",
                 db_uuid(grant), db_text(db_get_text(old, 0, 0)), db_uuid(ended));
    }
    return grant;
}
