/* The checks of `ngx-mcp doctor`. doctor.c runs them in order. */
#pragma once

#include "cli/command.h"
#include "cli/probe.h"

/* What the checks know, and pass on to those that follow. */
struct exam {
    struct cli *cli;
    struct arena *arena;
    struct str url; /* as a token's audience spells it; it ends in a NUL */
    struct str origin;
    struct str path;
    const char *ca_file;
    struct probe_answer first_answer;
    struct str announced_issuer; /* absent unless nginx has named the URL to this engine */
    bool is_outside;             /* nginx has said that the URL trusts an outside issuer */
    struct str issuer;
    struct str token_endpoint;
    struct uuid grant;
    struct str token;
};

enum verdict {
    VERDICT_SKIPPED,
    VERDICT_OK,
    VERDICT_FAILED,
};

struct finding {
    enum verdict verdict;
    const char *detail; /* of a failure, its cause */
    const char *fix;
};

#define SAY(exam, ...) (arena_printf((exam)->arena, __VA_ARGS__).ptr)
#define PASS(detail) ((struct finding){VERDICT_OK, detail, NULL})
#define SKIP(detail) ((struct finding){VERDICT_SKIPPED, detail, NULL})
#define FAIL(cause, fix) ((struct finding){VERDICT_FAILED, cause, fix})

/* doctor_node.c: this machine and its database */
struct finding doctor_settings(struct exam *exam);
struct finding doctor_key(struct exam *exam);
struct finding doctor_database(struct exam *exam);
struct finding doctor_migrations(struct exam *exam);
struct finding doctor_clock(struct exam *exam);
struct finding doctor_socket(struct exam *exam);
struct finding doctor_proxy(struct exam *exam);
struct finding doctor_sandbox(struct exam *exam);

/* doctor_capacity.c */
struct finding doctor_capacity(struct exam *exam);

/* doctor_providers.c: the identity providers of the engine's file */
struct finding doctor_providers(struct exam *exam);

/* doctor_discovery.c: what a client does before it has a token */
struct finding doctor_connection(struct exam *exam);
struct finding doctor_challenge(struct exam *exam);
struct finding doctor_resource(struct exam *exam);
struct finding doctor_issuer(struct exam *exam);
struct finding doctor_sign_in(struct exam *exam);
/* Explains an answer that is not the module's. `location` is the block that should have given it.
 */
struct finding doctor_blame(struct exam *exam, const struct probe_answer *answer,
                            const char *location);
#define doctor_blame_endpoint(exam, answer)                                                        \
    doctor_blame(exam, answer, SAY(exam, "location = %.*s { mcp; }", STR_FMT((exam)->path)))

/* doctor_trust.c: in the place of doctor_issuer() and doctor_sign_in() */
struct finding doctor_outside_issuer(struct exam *exam);
struct finding doctor_outside_sign_in(struct exam *exam);

/* doctor_calls.c: what it does with one */
struct finding doctor_link(struct exam *exam);
struct finding doctor_token(struct exam *exam);
struct finding doctor_call(struct exam *exam);
struct finding doctor_stream(struct exam *exam);
struct finding doctor_revocation(struct exam *exam);
/* With an absent token, the request has no Authorization header. */
struct probe_answer doctor_discover(struct exam *exam, struct str token);
