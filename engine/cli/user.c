#include "accounts/member.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/prompt.h"

#include <stdio.h>
#include <stdlib.h>

#define PASSWORD_DETAILS                                                                           \
    "On a terminal it asks for the password. Elsewhere, without --password-stdin, it makes one\n"  \
    "up and prints it once.\n"
#define PASSWORD_OPTION                                                                            \
    {                                                                                              \
        .name = "password-stdin", .help = "read the password from standard input"                  \
    }

static int report(struct cli *cli, const char *verb, const struct user *user,
                  const struct new_password *password)
{
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_text(cli->arena, record, "id", uuid_to_text(cli->arena, user->id));
    json_put_text(cli->arena, record, "email", user->email);
    bool shows_password = password && password->is_generated;
    if (shows_password) {
        json_put_text(cli->arena, record, "password", password->text);
    }
    command_report(cli, record, "%s %.*s.", verb, STR_FMT(user->email));
    if (shows_password && !cli->wants_json) {
        printf("Password, shown only now: %.*s\n", STR_FMT(password->text));
    }
    return EXIT_SUCCESS;
}

static bool find(struct cli *cli, struct user *user)
{
    return command_check(cli, user_find(cli->db, cli->operands[0], user));
}

static int run_add(struct cli *cli)
{
    struct user user;
    struct new_password password;
    if (!command_check(cli, user_check_new(cli->db, cli->operands[0])) ||
        !command_check(cli, prompt_new_password(cli, &password))) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    const char *problem =
        user_add(cli->db, cli->operands[0], password.text, command_has(cli, "admin"), &user);
    return command_commit(cli, problem) ? report(cli, "Added", &user, &password) : EXIT_FAILURE;
}

const struct command user_add_command = {
    .name = "user add",
    .operands = {"EMAIL"},
    .summary = "Add a person who can sign in.",
    .details = PASSWORD_DETAILS,
    .options = {{.name = "admin", .help = "make the person an administrator"}, PASSWORD_OPTION},
    .run = run_add,
};

static int run_password(struct cli *cli)
{
    struct user user;
    struct new_password password;
    if (!find(cli, &user) || !command_check(cli, prompt_new_password(cli, &password))) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    if (!command_commit(cli, user_set_password(cli->db, &user, password.text))) {
        return EXIT_FAILURE;
    }
    return report(cli, "Set the password of", &user, &password);
}

const struct command user_password_command = {
    .name = "user password",
    .operands = {"EMAIL"},
    .summary = "Give a person a new password.",
    .details = PASSWORD_DETAILS
    "Their browsers are signed out. Apps stay connected; `user disable` cuts them off.\n",
    .options = {PASSWORD_OPTION},
    .run = run_password,
};

static int run_disable(struct cli *cli)
{
    struct user user;
    if (!find(cli, &user)) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    const char *problem = user_disable(cli->db, &user);
    struct str ownerless = member_sole_ownerships(cli->db, UUID_NIL, &user);
    if (!command_commit_revocation(cli, problem)) {
        return EXIT_FAILURE;
    }
    if (ownerless.ptr) {
        command_note(cli, "No enabled owner is left in %.*s: add one with `ngx-mcp member add`.",
                     STR_FMT(ownerless));
    }
    return report(cli, "Disabled", &user, NULL);
}

const struct command user_disable_command = {
    .name = "user disable",
    .operands = {"EMAIL"},
    .summary = "Stop a person signing in, and end all their tokens and connections.",
    .run = run_disable,
};

static int run_enable(struct cli *cli)
{
    struct user user;
    if (!find(cli, &user)) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    user_enable(cli->db, &user);
    return command_commit(cli, NULL) ? report(cli, "Enabled", &user, NULL) : EXIT_FAILURE;
}

const struct command user_enable_command = {
    .name = "user enable",
    .operands = {"EMAIL"},
    .summary = "Let a disabled person sign in again. Their old tokens stay ended.",
    .run = run_enable,
};

static int run_remove(struct cli *cli)
{
    struct user user;
    if (!find(cli, &user)) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    if (!command_commit_revocation(cli, user_remove(cli->db, &user))) {
        return EXIT_FAILURE;
    }
    return report(cli, "Removed", &user, NULL);
}

const struct command user_remove_command = {
    .name = "user remove",
    .operands = {"EMAIL"},
    .summary = "Delete a person, with their memberships and tokens.",
    .details = "Their calls stay in the ledger. A workspace's last owner cannot be removed.\n",
    .run = run_remove,
};

static int run_list(struct cli *cli)
{
    struct table table = {.columns = {
                              {.key = "email", .heading = "EMAIL"},
                              {.key = "admin", .heading = "ADMIN"},
                              {.key = "disabled", .heading = "DISABLED"},
                              {.key = "created_at", .heading = "CREATED"},
                          }};
    return output_listing(cli, &table, user_list(cli->db));
}

const struct command user_list_command = {
    .name = "user list",
    .summary = "List people.",
    .run = run_list,
};
