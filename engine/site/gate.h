/* Who may read a workspace's site: anyone, whoever knows its password, or whom its provider names.
 */
#pragma once

#include "accounts/event.h"
#include "identity/relying.h"

#define SITE_SECRET_CONTEXT "site client secret "

/* A rule is an address, "@DOMAIN", "group:NAME", or "*" for everyone whom the provider signs in. */
struct site_gate {
    struct uuid workspace; /* nil if there is none of that name */
    struct uuid version;   /* nil while the site is public */
    struct str password_hash;
    struct str issuer;
    struct str client_id;
    struct str sealed_secret;
    struct json *readers; /* an array of rules */
};

struct site_terms {
    struct str access; /* public, password or oidc */
    struct str password;
    struct str issuer;
    struct str client_id;
    struct str client_secret;
    const struct json *readers;
};

/* By the workspace's slug or id. */
struct site_gate site_gate_find(struct db *db, struct str workspace);
/* The same, and no other change to it commits before this transaction ends. */
struct site_gate site_gate_lock(struct db *db, struct uuid workspace);
const char *site_gate_access(const struct site_gate *gate);
struct relying_party site_gate_party(struct arena *arena, const struct site_gate *gate);
bool site_gate_admits(struct arena *arena, const struct site_gate *gate, const struct json *claims);

/* Returns NULL, having tidied the terms, or how to mend them. */
const char *site_terms_check(struct arena *arena, struct site_terms *terms);
/* Whether they could let in anyone whom the gate keeps out. */
bool site_terms_widen(const struct site_gate *gate, const struct site_terms *terms);
/*
 * Ends all passes. Closing a site also makes its workspace private, since anonymous endpoints would
 * go on serving the same pages; it returns whether it did that.
 */
bool site_gate_set(struct db *db, const struct site_gate *gate, const struct site_terms *terms,
                   const struct event *cause);

/*
 * Absent if no nginx can take a private site for public. Otherwise a warning for its owner, about
 * the nodes that are out of touch. Call it after revocation_await(), outside a transaction.
 */
struct str site_gate_unconfirmed(struct db *db, struct uuid workspace);
