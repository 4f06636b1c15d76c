#include "accounts/grant.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "identity/roles.h"
#include "scim/directory.h"

#include <stdlib.h>

static const struct directory *find_directory(struct cli *cli)
{
    struct str name = cli->operands[0];
    const struct directory *directory = config_section(&cli->config, &directory_section, name);
    if (!directory) {
        command_fail(cli, "%s has no [directory %s]: add it, with domains = ...", cli->config.path,
                     name.ptr);
    }
    return directory;
}

static struct json *named_record(struct cli *cli)
{
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_text(cli->arena, record, "name", cli->operands[0]);
    return record;
}

static int run_token(struct cli *cli)
{
    const struct directory *directory = find_directory(cli);
    if (!directory) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    struct str token = directory_make_token(cli->db, directory);
    if (!command_commit(cli, NULL)) {
        return EXIT_FAILURE;
    }
    struct json *record = named_record(cli);
    json_put_text(cli->arena, record, "token", token);
    return command_report(cli, record, "The directory's token, shown only now: %.*s",
                          STR_FMT(token));
}

const struct command scim_token_command = {
    .name = "scim token",
    .operands = {"NAME"},
    .summary = "Make the bearer token of a [directory NAME], in place of any other.",
    .run = run_token,
};

static int take_away(struct cli *cli, const char *operation(struct db *db, struct str name),
                     const char *result)
{
    command_begin(cli);
    return command_commit_revocation(cli, operation(cli->db, cli->operands[0]))
               ? command_report(cli, named_record(cli), "%s", result)
               : EXIT_FAILURE;
}

static int run_revoke(struct cli *cli)
{
    return take_away(cli, directory_revoke_token, "The directory's token is revoked.");
}

const struct command scim_revoke_command = {
    .name = "scim revoke",
    .operands = {"NAME"},
    .summary = "Revoke a directory's token. Its people and groups stay.",
    .run = run_revoke,
};

static int run_forget(struct cli *cli)
{
    return take_away(cli, directory_forget,
                     "The directory is forgotten. Its people keep their accounts.");
}

const struct command scim_forget_command = {
    .name = "scim forget",
    .operands = {"NAME"},
    .summary = "Drop a directory's token, its groups and the roles that they gave.",
    .run = run_forget,
};

static int run_apply(struct cli *cli)
{
    const struct directory *directory = find_directory(cli);
    if (!directory || !command_check(cli, roles_find_workspaces(cli->db, &directory->role))) {
        return EXIT_FAILURE;
    }
    while (directory_catch_up(cli->db, directory)) {
    }
    revocation_await(cli->db);
    return command_check(cli, NULL)
               ? command_report(cli, named_record(cli), "Everyone has the roles of their groups.")
               : EXIT_FAILURE;
}

const struct command scim_apply_command = {
    .name = "scim apply",
    .operands = {"NAME"},
    .summary = "Apply a directory's changed role lines now.",
    .details = "Reload the engine first. It would apply them itself within a minute.\n",
    .run = run_apply,
};

static int run_list(struct cli *cli)
{
    struct table table = {.columns = {
                              {.key = "name", .heading = "NAME"},
                              {.key = "token", .heading = "TOKEN"},
                              {.key = "people", .heading = "PEOPLE"},
                              {.key = "groups", .heading = "GROUPS"},
                              {.key = "changed_at", .heading = "LAST CHANGE"},
                          }};
    return output_listing(cli, &table, directory_list(cli->db));
}

const struct command scim_list_command = {
    .name = "scim list",
    .summary = "List the directories that have had a token.",
    .run = run_list,
};
