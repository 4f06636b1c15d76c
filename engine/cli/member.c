#include "accounts/member.h"

#include "cli/commands.h"
#include "cli/output.h"

#include <stdlib.h>

/* ROLE_NONE removes the member. */
static int change(struct cli *cli, enum role role)
{
    struct workspace_name workspace;
    struct user user;
    if (!command_check(cli, workspace_find(cli->db, cli->operands[0], &workspace)) ||
        !command_check(cli, user_find(cli->db, cli->operands[1], &user))) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    const char *problem = role ? member_set_role(cli->db, &workspace, &user, role)
                               : member_remove(cli->db, &workspace, &user);
    if (!command_commit_revocation(cli, problem)) {
        return EXIT_FAILURE;
    }
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_text(cli->arena, record, "workspace", workspace.slug);
    json_put_text(cli->arena, record, "email", user.email);
    json_put_text(cli->arena, record, "role", role ? str_from(role_name(role)) : STR_NONE);
    return command_report(cli, record, "%.*s is now %s%s of %.*s.", STR_FMT(user.email),
                          role == ROLE_NONE     ? "no "
                          : role == ROLE_VIEWER ? "a "
                                                : "an ",
                          role ? role_name(role) : "member", STR_FMT(workspace.slug));
}

static int run_add(struct cli *cli)
{
    enum role role = role_parse(command_option(cli, "role"));
    return role ? change(cli, role) : command_misuse(cli, "--role is viewer, editor or owner");
}

const struct command member_add_command = {
    .name = "member add",
    .operands = {"SLUG", "EMAIL"},
    .summary = "Add a person to a workspace, or change their role.",
    .details = "Tokens and connections made before the person joined do not reach the workspace.\n",
    .options =
        {{.name = "role", .value = "ROLE", .help = "viewer, editor or owner", .is_required = true}},
    .run = run_add,
};

static int run_remove(struct cli *cli)
{
    return change(cli, ROLE_NONE);
}

const struct command member_remove_command = {
    .name = "member remove",
    .operands = {"SLUG", "EMAIL"},
    .summary = "Take a person out of a workspace, unless they are its last owner.",
    .run = run_remove,
};

static int run_list(struct cli *cli)
{
    struct workspace_name workspace;
    if (!command_check(cli, workspace_find(cli->db, cli->operands[0], &workspace))) {
        return EXIT_FAILURE;
    }
    struct table table = {.columns = {
                              {.key = "email", .heading = "EMAIL"},
                              {.key = "role", .heading = "ROLE"},
                              {.key = "disabled", .heading = "DISABLED"},
                          }};
    return output_listing(cli, &table, member_list(cli->db, &workspace));
}

const struct command member_list_command = {
    .name = "member list",
    .operands = {"SLUG"},
    .summary = "List a workspace's members.",
    .run = run_list,
};
