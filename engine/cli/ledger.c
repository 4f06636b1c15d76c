#include "accounts/activity.h"
#include "accounts/workspace.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/window.h"

#include <stdio.h>
#include <stdlib.h>

static int read_filter(struct cli *cli, struct activity_filter *filter)
{
    *filter = (struct activity_filter){
        .email = command_option(cli, "user"),
        .tool = command_option(cli, "tool"),
        .outcome = command_option(cli, "outcome"),
        .with_results = cli->wants_json,
    };
    if (!cli->operands[0].ptr && !filter->email.ptr) {
        return command_misuse(cli, "give a workspace's SLUG, --user EMAIL, or both");
    }
    if (window_read(cli, &filter->since_us, &filter->last) != EXIT_SUCCESS) {
        return EXIT_USAGE;
    }
    struct workspace_name workspace = {0};
    if (cli->operands[0].ptr &&
        !command_check(cli, workspace_find(cli->db, cli->operands[0], &workspace))) {
        return EXIT_FAILURE;
    }
    filter->workspace = workspace.id;
    return EXIT_SUCCESS;
}

static void add_milliseconds(struct arena *arena, const struct json *calls)
{
    JSON_EACH (call, calls) {
        double us = (double)json_int_or(json_get(call, "duration_us"), 0);
        json_put_text(arena, call, "ms", arena_printf(arena, "%.1f", us / 1000));
    }
}

static void print_calls(struct cli *cli, struct activity_filter *filter)
{
    struct table table = {.columns = {
                              {.key = "at", .heading = "TIME"},
                              {.key = "workspace", .heading = "WORKSPACE"},
                              {.key = "email", .heading = "USER"},
                              {.key = "app", .heading = "APP", .max_chars = 30},
                              {.key = "tool", .heading = "TOOL", .max_chars = 40},
                              {.key = "outcome", .heading = "OUTCOME"},
                              {.key = "ms", .heading = "MS"},
                              {.key = "arguments", .heading = "ARGUMENTS", .max_chars = 120},
                          }};
    activity_open(cli->db, filter);
    for (bool has_more = true; has_more;) {
        struct arena *arena = arena_new();
        struct json *calls = activity_next(cli->db, arena, filter);
        if (!cli->wants_json) {
            add_milliseconds(arena, calls);
        }
        if (!cli->db->failure) {
            output_records(arena, cli->wants_json, &table, calls);
        }
        has_more = calls->count && !ferror(stdout);
        arena_free(arena);
    }
}

static int run_ledger(struct cli *cli)
{
    struct activity_filter filter;
    int status = read_filter(cli, &filter);
    if (status != EXIT_SUCCESS) {
        return status;
    }
    db_begin(cli->db);
    const char *problem = activity_check(cli->db, &filter);
    if (!problem) {
        print_calls(cli, &filter);
    }
    return command_commit(cli, problem) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command ledger_command = {
    .name = "ledger",
    .operands = {"[SLUG]"},
    .summary = "Show the tool calls of a workspace or a person, oldest first.",
    .details =
        "The table shortens long arguments and leaves out results; --json has both in full.\n",
    .options =
        {
            {.name = "user",
             .value = "EMAIL",
             .help = "this person's calls; without SLUG, also those with no workspace"},
            SINCE_OPTION,
            {.name = "tool", .value = "NAME", .help = "only calls of this tool"},
            {.name = "outcome",
             .value = "NAME",
             .help = "ok, not-ok, or an error such as forbidden"},
            {.name = "limit", .value = "N", .help = "only the last N that match"},
        },
    .run = run_ledger,
};
