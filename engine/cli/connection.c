/* A token is a connection too, so `token list` and `token revoke` are here. */
#include "accounts/connection.h"

#include "accounts/app.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <stdlib.h>

#define END_DETAILS "Once this returns, no node accepts a new request with it.\n"
#define LIST_OPTIONS                                                                               \
    {                                                                                              \
        {.name = "user", .value = "EMAIL", .help = "only this person's"},                          \
            {.name = "app", .value = "APP", .help = "only this app's"},                            \
        {                                                                                          \
            .name = "all", .help = "also those that ended in the last 30 days"                     \
        }                                                                                          \
    }

static int run_list(struct cli *cli)
{
    struct user user = {0};
    struct connection_filter filter = {.with_ended = command_has(cli, "all"),
                                       .is_brief = !cli->wants_json};
    struct str email = command_option(cli, "user");
    struct str app = command_option(cli, "app");
    if ((email.ptr && !command_check(cli, user_find(cli->db, email, &user))) ||
        (app.ptr && !command_check(cli, app_lookup(cli->db, app, &filter.app)))) {
        return EXIT_FAILURE;
    }
    filter.user = user.id;
    struct table table = {.columns = {
                              {.key = "id", .heading = "ID"},
                              {.key = "email", .heading = "USER"},
                              {.key = "app", .heading = "APP", .max_chars = 30},
                              {.key = "scope", .heading = "SCOPE"},
                              {.key = "workspaces", .heading = "WORKSPACES", .max_chars = 40},
                              {.key = "status", .heading = "STATUS"},
                              {.key = "audit_mode", .heading = "AUDIT"},
                              {.key = "expires_at", .heading = "EXPIRES"},
                              {.key = "last_used_at", .heading = "LAST USED"},
                          }};
    return output_listing(cli, &table, connection_list(cli->db, &filter));
}

const struct command connection_list_command = {
    .name = "connection list",
    .summary = "List connected apps and tokens, with their last use.",
    .options = LIST_OPTIONS,
    .run = run_list,
};

const struct command token_list_command = {
    .name = "token list",
    .summary = "The same as `connection list`.",
    .options = LIST_OPTIONS,
    .run = run_list,
};

static bool read_id(struct cli *cli, struct uuid *id)
{
    bool is_id = uuid_from_text(cli->operands[0], id);
    if (!is_id) {
        command_misuse(cli, "ID is a UUID from `ngx-mcp token list`, not the token itself");
    }
    return is_id;
}

/* Ends the transaction. */
static int finish(struct cli *cli, struct uuid id, const char *problem, const char *done)
{
    struct json *record = connection_record(cli->db, id, UUID_NIL);
    if (!command_commit_revocation(cli, problem)) {
        return EXIT_FAILURE;
    }
    return command_report(cli, record, "%s %.*s.", done, FIELD(record, "id"));
}

static int run_end(struct cli *cli)
{
    struct uuid id;
    if (!read_id(cli, &id)) {
        return EXIT_USAGE;
    }
    command_begin(cli);
    return finish(cli, id, connection_end(cli->db, id, UUID_NIL), "Revoked");
}

const struct command connection_end_command = {
    .name = "connection end",
    .operands = {"ID"},
    .summary = "End an app's connection or a token.",
    .details = END_DETAILS,
    .run = run_end,
};

const struct command token_revoke_command = {
    .name = "token revoke",
    .operands = {"ID"},
    .summary = "The same as `connection end`.",
    .details = END_DETAILS,
    .run = run_end,
};

static int run_audit(struct cli *cli)
{
    struct uuid id;
    bool is_on = false;
    if (!read_id(cli, &id) || !command_read_switch(cli, cli->operands[1], &is_on)) {
        return EXIT_USAGE;
    }
    command_begin(cli);
    return finish(cli, id, connection_set_audit_mode(cli->db, id, UUID_NIL, is_on),
                  is_on ? "Audit mode is on for" : "Audit mode is off for");
}

const struct command connection_audit_command = {
    .name = "connection audit",
    .operands = {"ID", "on|off"},
    .summary = "Switch audit mode, in which a connection can read but change nothing.",
    .run = run_audit,
};
