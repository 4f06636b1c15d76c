#include "accounts/token.h"

#include "accounts/connection.h"
#include "accounts/grant.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/when.h"

#include <stdlib.h>

#define FIELD(record, name) STR_FMT(json_text(json_get(record, name)))

static int run_create(struct cli *cli)
{
    struct token_request request = {
        .scope = command_option(cli, "scope"),
        .resource = command_option(cli, "resource"),
        .workspaces = json_get(cli->options, "workspace"),
        .lifetime_s = TOKEN_DEFAULT_SECONDS,
    };
    struct str expires = command_option(cli, "expires");
    if (expires.ptr && !when_parse_duration(expires, &request.lifetime_s)) {
        return command_misuse(cli,
                              "--expires is a time such as 90s, 15m, 12h, 30d or 2w, up to 3650d");
    }
    if (!command_check(cli, user_find(cli->db, command_option(cli, "user"), &request.user))) {
        return EXIT_FAILURE;
    }
    struct json *record = NULL;
    command_begin(cli);
    if (!command_commit(cli, token_create(cli->db, &request, &record))) {
        return EXIT_FAILURE;
    }
    if (!json_first(json_get(record, "workspaces"))) {
        command_note(cli, "%.*s is in no workspace, so this token will never reach one.",
                     STR_FMT(request.user.email));
    }
    if (!cli->wants_json) {
        command_note(cli, "Token %.*s is for %.*s until %.*s. It is shown only now:",
                     FIELD(record, "id"), FIELD(record, "resource"), FIELD(record, "expires_at"));
    }
    return command_report(cli, record, "%.*s", FIELD(record, "token"));
}

const struct command token_create_command = {
    .name = "token create",
    .summary = "Make a bearer token that acts as a person.",
    .details =
        "Only the token goes to standard output. It is not stored, so it cannot be shown again.\n",
    .options =
        {
            {.name = "user", .value = "EMAIL", .help = "whom it acts as", .is_required = true},
            {.name = "scope",
             .value = "'A B'",
             .help = "what it may do, such as 'mcp:read' or 'mcp:read mcp:write'",
             .is_required = true},
            {.name = "workspace",
             .value = "SLUG",
             .help = "where; default: all that the person is in now",
             .repeats = true},
            {.name = "resource",
             .value = "URL",
             .help = "the endpoint that accepts it; default: the one that nginx announced"},
            {.name = "expires",
             .value = "TIME",
             .help = "its life, in s, m, h, d or w; default: 30d"},
        },
    .run = run_create,
};

static int run_revoke(struct cli *cli)
{
    struct uuid id;
    if (!uuid_from_text(cli->operands[0], &id)) {
        return command_misuse(cli, "ID is a UUID from `ngx-mcp token list`, not the token itself");
    }
    command_begin(cli);
    bool exists = grant_end(cli->db, id, "revoked by an administrator");
    if (!command_commit_revocation(cli, exists ? NULL : "no token or connection has that id")) {
        return EXIT_FAILURE;
    }
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_text(cli->arena, record, "id", uuid_to_text(cli->arena, id));
    return command_report(cli, record, "Revoked %.*s.", FIELD(record, "id"));
}

const struct command token_revoke_command = {
    .name = "token revoke",
    .operands = {"ID"},
    .summary = "End a token or an app's connection.",
    .details = "Once this returns, no node accepts a new request with it.\n",
    .run = run_revoke,
};

static int run_list(struct cli *cli)
{
    struct user user = {0};
    struct str email = command_option(cli, "user");
    if (email.ptr && !command_check(cli, user_find(cli->db, email, &user))) {
        return EXIT_FAILURE;
    }
    struct table table = {.columns = {
                              {.key = "id", .heading = "ID"},
                              {.key = "email", .heading = "USER"},
                              {.key = "app", .heading = "APP", .max_chars = 30},
                              {.key = "scope", .heading = "SCOPE"},
                              {.key = "workspaces", .heading = "WORKSPACES", .max_chars = 40},
                              {.key = "status", .heading = "STATUS"},
                              {.key = "expires_at", .heading = "EXPIRES"},
                              {.key = "last_used_at", .heading = "LAST USED"},
                          }};
    return output_listing(
        cli, &table,
        connection_list(cli->db, &(struct connection_filter){
                                     .user = user.id, .with_ended = command_has(cli, "all")}));
}

const struct command token_list_command = {
    .name = "token list",
    .summary = "List tokens and connected apps, with their last use.",
    .options = {{.name = "user", .value = "EMAIL", .help = "only this person's"},
                {.name = "all", .help = "also those that have ended or expired"}},
    .run = run_list,
};
