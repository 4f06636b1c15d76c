#include "site/gate.h"

#include "accounts/email.h"
#include "accounts/password.h"
#include "accounts/vault.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/text.h"
#include "base/when.h"
#include "identity/roles.h"
#include "identity/rules.h"

#include <unistd.h>

#define GROUP_MARK "group:"
#define MAX_RULES 500
#define MAX_TEXT_BYTES 1024
/* A node that is in touch asks about the site as soon as it has heard of the change. */
#define CONFIRM_TRIES 100
#define CONFIRM_PAUSE_US 10000

EMBED(site_gate_find_sql, "engine/site/gate_find.sql");
EMBED(site_gate_set_sql, "engine/site/gate_set.sql");
EMBED(site_gate_unconfirmed_sql, "engine/site/gate_unconfirmed.sql");

struct site_gate site_gate_find(struct db *db, struct str workspace)
{
    struct db_rows row = db_query(db, site_gate_find_sql, db_text(workspace));
    struct str readers = db_get_text(row, 0, 6);
    return (struct site_gate){db_get_uuid(row, 0, 0),
                              db_get_uuid(row, 0, 1),
                              db_get_text(row, 0, 2),
                              db_get_text(row, 0, 3),
                              db_get_text(row, 0, 4),
                              db_get_text(row, 0, 5),
                              json_parse_stored(db->arena, readers.ptr ? readers : STR("[]"))};
}

struct site_gate site_gate_lock(struct db *db, struct uuid workspace)
{
    db_query(db, "SELECT FROM workspaces WHERE id = $1 FOR NO KEY UPDATE", db_uuid(workspace));
    return site_gate_find(db, uuid_to_text(db->arena, workspace));
}

const char *site_gate_access(const struct site_gate *gate)
{
    return gate->password_hash.ptr ? "password" : gate->issuer.ptr ? "oidc" : "public";
}

static struct str secret_context(struct arena *arena, const struct site_gate *gate)
{
    return arena_printf(arena, SITE_SECRET_CONTEXT "%s", uuid_to_text(arena, gate->workspace).ptr);
}

struct relying_party site_gate_party(struct arena *arena, const struct site_gate *gate)
{
    bool needs_groups = false;
    JSON_EACH (rule, gate->readers) {
        needs_groups |= str_starts(rule->text, GROUP_MARK);
    }
    struct str issuer = arena_copy(arena, gate->issuer);
    return (struct relying_party){
        .authority = {issuer, OUTBOUND_WORKSPACE_PROVIDERS},
        .type = relying_type_of(arena, issuer),
        .client_id = arena_copy(arena, gate->client_id),
        .client_secret = vault_open(arena, secret_context(arena, gate), gate->sealed_secret),
        .email_claim = STR("email"),
        .groups_claim = needs_groups ? STR("groups") : STR_NONE,
    };
}

/* Whether the rules cover an address, or another rule. */
static bool covers(const struct json *readers, struct str wanted)
{
    const char *at =
        wanted.len && !str_starts(wanted, GROUP_MARK) ? memrchr(wanted.ptr, '@', wanted.len) : NULL;
    return json_lists(readers, STR("*")) || json_lists(readers, wanted) ||
           (at && json_lists(readers, str_skip(wanted, (size_t)(at - wanted.ptr))));
}

bool site_gate_admits(struct arena *arena, const struct site_gate *gate, const struct json *claims)
{
    struct identity_rules rules = {
        .subject_claim = STR("sub"), .email_claim = STR("email"), .groups_claim = STR("groups")};
    struct person person = rules_read_person(arena, &rules, gate->issuer, claims);
    JSON_EACH (rule, gate->readers) {
        if (str_starts(rule->text, GROUP_MARK) &&
            roles_has_group(person.groups, str_skip(rule->text, strlen(GROUP_MARK)))) {
            return true;
        }
    }
    return covers(gate->readers, str_starts(person.email, GROUP_MARK) ? STR_NONE : person.email);
}

/* Absent if it is no rule. A bare domain is taken for "@DOMAIN". */
static struct str tidy_rule(struct arena *arena, struct str rule)
{
    rule = str_trim(rule);
    if (rule.len > MAX_TEXT_BYTES) {
        return STR_NONE;
    }
    if (str_is_nocase(str_head(rule, strlen(GROUP_MARK)), GROUP_MARK)) {
        struct str name = str_trim(str_skip(rule, strlen(GROUP_MARK)));
        return name.len ? arena_printf(arena, GROUP_MARK "%.*s", STR_FMT(name)) : STR_NONE;
    }
    if (str_is(rule, "*")) {
        return rule;
    }
    struct str domain = str_skip(rule, str_starts(rule, "*@") ? 2 : str_starts(rule, "@"));
    if (str_find(domain, STR("@"))) {
        return email_normalise(arena, rule);
    }
    bool is_domain = str_find(domain, STR(".")) && !str_find(domain, STR(" ")) &&
                     rules_normalise_domains(arena, &domain);
    return is_domain ? arena_printf(arena, "@%.*s", STR_FMT(domain)) : STR_NONE;
}

static const char *check_readers(struct arena *arena, struct site_terms *terms)
{
    struct json *tidy = json_new(arena, JSON_ARRAY);
    JSON_EACH (given, terms->readers) {
        struct str rule = tidy_rule(arena, json_text(given));
        if (!rule.ptr || tidy->count == MAX_RULES) {
            return arena_printf(arena,
                                "Reader %u is not valid. There may be 500, each an email address, "
                                "@example.com, group:NAME or *.",
                                tidy->count + 1)
                .ptr;
        }
        json_push(tidy, json_string(arena, rule));
    }
    terms->readers = tidy;
    return tidy->count ? NULL
                       : "Say who may read, in readers: email addresses, @example.com, group:NAME, "
                         "or * for everyone whom the provider signs in.";
}

static const char *check_provider(struct arena *arena, struct site_terms *terms)
{
    terms->issuer = str_trim(terms->issuer);
    terms->client_id = str_trim(terms->client_id);
    terms->client_secret = str_trim(terms->client_secret);
    if (!terms->issuer.len || !terms->client_id.len) {
        return "A provider needs an issuer and a client_id.";
    }
    if (terms->issuer.len > MAX_TEXT_BYTES || terms->client_id.len > MAX_TEXT_BYTES ||
        terms->client_secret.len > MAX_TEXT_BYTES) {
        return "The issuer, client_id and client_secret can each have 1024 bytes at most.";
    }
    const char *problem = authority_check_url(arena, terms->issuer);
    return problem ? arena_printf(arena, "An issuer %s.", problem).ptr
                   : check_readers(arena, terms);
}

const char *site_terms_check(struct arena *arena, struct site_terms *terms)
{
    bool is_oidc = str_is(terms->access, "oidc");
    bool is_password = str_is(terms->access, "password");
    if (!is_oidc && !is_password && !str_is(terms->access, "public")) {
        return "Access is public, password or oidc.";
    }
    if ((!is_password && terms->password.len) ||
        (!is_oidc && (terms->issuer.len || terms->client_id.len || terms->client_secret.len ||
                      json_first(terms->readers)))) {
        return "A password goes only with the access \"password\", and a provider and readers only "
               "with \"oidc\".";
    }
    const char *problem =
        is_password ? password_problem(terms->password.ptr ? terms->password : STR("")) : NULL;
    if (problem) {
        return arena_printf(arena, "That will not do: %s.", problem).ptr;
    }
    return is_oidc ? check_provider(arena, terms) : NULL;
}

static bool keeps_provider(const struct site_gate *gate, const struct site_terms *terms)
{
    return gate->issuer.ptr && str_eq(gate->issuer, terms->issuer) &&
           str_eq(gate->client_id, terms->client_id);
}

bool site_terms_widen(const struct site_gate *gate, const struct site_terms *terms)
{
    if (uuid_is_nil(gate->version)) {
        return false;
    }
    /* Even the same password, or the answer would tell an agent whether it had guessed it. */
    if (gate->password_hash.ptr) {
        return true;
    }
    JSON_EACH (rule, terms->readers) {
        if (!covers(gate->readers, rule->text)) {
            return true;
        }
    }
    return !keeps_provider(gate, terms);
}

static struct str secret_to_store(struct arena *arena, const struct site_gate *gate,
                                  const struct site_terms *terms)
{
    if (terms->client_secret.len) {
        return vault_seal(arena, secret_context(arena, gate), terms->client_secret);
    }
    /* It must never be sent to another issuer. */
    return keeps_provider(gate, terms) ? gate->sealed_secret : STR_NONE;
}

bool site_gate_set(struct db *db, const struct site_gate *gate, const struct site_terms *terms,
                   const struct event *cause)
{
    struct arena *arena = db->arena;
    struct db_value workspace = db_uuid(gate->workspace);
    struct str slug =
        db_get_text(db_query(db, "SELECT slug FROM workspaces WHERE id = $1", workspace), 0, 0);
    struct event event = *cause;
    event.kind = "workspace.site_access";
    event.detail = arena_printf(arena, "%.*s: from %s to %.*s", STR_FMT(slug),
                                site_gate_access(gate), STR_FMT(terms->access));
    event_record(db, &event);
    if (str_is(terms->access, "public")) {
        db_query(db, "DELETE FROM site_gates WHERE workspace_id = $1", workspace);
        return false;
    }
    bool is_oidc = terms->issuer.len;
    db_query(db, site_gate_set_sql, workspace,
             db_text(is_oidc ? STR_NONE : password_hash(arena, terms->password)),
             db_text(is_oidc ? terms->issuer : STR_NONE),
             db_text(is_oidc ? terms->client_id : STR_NONE),
             db_bytes(secret_to_store(arena, gate, terms)),
             db_text(is_oidc ? json_to_text(arena, terms->readers) : STR("[]")));
    return db_query(
               db,
               "UPDATE workspaces SET is_public = false WHERE id = $1 AND is_public RETURNING id",
               workspace)
        .count;
}

struct str site_gate_unconfirmed(struct db *db, struct uuid workspace)
{
    struct db_rows nodes = db_query(db, site_gate_unconfirmed_sql, db_uuid(workspace));
    for (int tries = 0; nodes.count && tries < CONFIRM_TRIES; tries++) {
        usleep(CONFIRM_PAUSE_US);
        nodes = db_query(db, site_gate_unconfirmed_sql, db_uuid(workspace));
    }
    if (!nodes.count) {
        return STR_NONE;
    }
    log_warn("the site %s is private, but the nginx of %.*s has not heard so: stop that nginx, or "
             "bring its engine back",
             uuid_to_text(db->arena, workspace).ptr, STR_FMT(db_get_text(nodes, 0, 0)));
    return arena_printf(db->arena,
                        "The site is not yet closed everywhere. The change is stored, but a server "
                        "is out of touch, and if it is running it shows the site to anyone until "
                        "it is back, or until %s. Ask the operator to stop it; the engine's log "
                        "names it.",
                        when_text(db->arena, db_get_int(nodes, 0, 1)).ptr);
}
