#include "accounts/workspace.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "pages/store.h"
#include "sources/source.h"

#include <stdlib.h>

static struct json *record_of(struct arena *arena, const struct workspace_name *workspace)
{
    struct json *record = json_new(arena, JSON_OBJECT);
    json_put_text(arena, record, "id", uuid_to_text(arena, workspace->id));
    json_put_text(arena, record, "slug", workspace->slug);
    return record;
}

static int run_add(struct cli *cli)
{
    struct user owner;
    struct workspace_name workspace;
    if (!command_check(cli, user_find(cli->db, command_option(cli, "owner"), &owner))) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    if (!command_commit(cli, workspace_add(cli->db, cli->operands[0], &owner, &workspace))) {
        return EXIT_FAILURE;
    }
    return command_report(cli, record_of(cli->arena, &workspace),
                          "Added workspace %.*s, owned by %.*s.", STR_FMT(workspace.slug),
                          STR_FMT(owner.email));
}

const struct command workspace_add_command = {
    .name = "workspace add",
    .operands = {"SLUG"},
    .summary = "Add a private workspace.",
    .details = "A slug is up to 63 lower-case letters, digits, - and _.\n",
    .options =
        {{.name = "owner", .value = "EMAIL", .help = "its first owner", .is_required = true}},
    .run = run_add,
};

static const char *check_mirrors(struct db *db, struct uuid workspace)
{
    struct str names = sources_exposed(db, workspace, UUID_NIL);
    if (!names.ptr) {
        return NULL;
    }
    return arena_printf(
               db->arena,
               "anyone could search its mirrors of private sources (%.*s): on the "
               "console's Sources page, remove them with their pages or allow them in public",
               STR_FMT(names))
        .ptr;
}

static int run_set(struct cli *cli)
{
    bool is_public = command_has(cli, "public");
    if (is_public == command_has(cli, "private")) {
        return command_misuse(cli, "give either --public or --private");
    }
    struct workspace_name workspace;
    if (!command_check(cli, workspace_find(cli->db, cli->operands[0], &workspace))) {
        return EXIT_FAILURE;
    }
    command_begin(cli);
    pages_lock_all(cli->db, workspace.id);
    workspace_set_public(cli->db, &workspace, is_public);
    if (!command_commit_revocation(cli, check_mirrors(cli->db, workspace.id))) {
        return EXIT_FAILURE;
    }
    struct json *record = record_of(cli->arena, &workspace);
    json_put_bool(cli->arena, record, "public", is_public);
    return command_report(cli, record, "Workspace %.*s is %s.", STR_FMT(workspace.slug),
                          is_public ? "public" : "private");
}

const struct command workspace_set_command = {
    .name = "workspace set",
    .operands = {"SLUG"},
    .summary = "Mark a workspace as public or private.",
    .options = {{.name = "public", .help = "mark it as public"},
                {.name = "private", .help = "mark it as private"}},
    .run = run_set,
};

static int run_list(struct cli *cli)
{
    struct table table = {.columns = {
                              {.key = "slug", .heading = "SLUG"},
                              {.key = "id", .heading = "ID"},
                              {.key = "public", .heading = "PUBLIC"},
                              {.key = "members", .heading = "MEMBERS"},
                              {.key = "owners", .heading = "OWNERS"},
                          }};
    return output_listing(cli, &table, workspace_list(cli->db));
}

const struct command workspace_list_command = {
    .name = "workspace list",
    .summary = "List workspaces.",
    .run = run_list,
};
