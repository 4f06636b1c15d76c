#include "accounts/app.h"
#include "accounts/event.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/window.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_LIMIT 100
#define PAGE_SIZE 1000

static void print_events(struct cli *cli, struct event_filter filter, int64_t wanted)
{
    struct table table = {.columns = {
                              {.key = "at", .heading = "TIME"},
                              {.key = "kind", .heading = "EVENT"},
                              {.key = "actor", .heading = "BY"},
                              {.key = "email", .heading = "USER"},
                              {.key = "app", .heading = "APP", .max_chars = 30},
                              {.key = "detail", .heading = "DETAIL"},
                          }};
    while (wanted && !ferror(stdout)) {
        cli->db->arena = arena_new();
        filter.limit = wanted < PAGE_SIZE ? wanted : PAGE_SIZE;
        struct json *events = event_list(cli->db, &filter);
        if (!cli->db->failure) {
            output_records(cli->db->arena, cli->wants_json, &table, events);
        }
        wanted = events->count == filter.limit ? wanted - filter.limit : 0;
        filter.before = json_int_or(json_get(events->last, "id"), 0);
        arena_free(cli->db->arena);
    }
    cli->db->arena = cli->arena;
}

static int run_events(struct cli *cli)
{
    struct event_filter filter = {.kind = command_option(cli, "kind"),
                                  .email = command_option(cli, "user")};
    int64_t wanted = command_has(cli, "since") ? INT64_MAX : DEFAULT_LIMIT;
    if (window_read(cli, &filter.since_us, &wanted) != EXIT_SUCCESS) {
        return EXIT_USAGE;
    }
    struct str app = command_option(cli, "app");
    if (app.ptr && !command_check(cli, app_lookup(cli->db, app, &filter.app))) {
        return EXIT_FAILURE;
    }
    print_events(cli, filter, wanted);
    return command_check(cli, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command events_command = {
    .name = "events",
    .summary = "Show sign-ins, grants, refusals, revocations and policy changes, newest first.",
    .options =
        {
            {.name = "user", .value = "EMAIL", .help = "what this person did, or was done to them"},
            {.name = "app", .value = "APP", .help = "what concerns this app"},
            {.name = "kind",
             .value = "KIND",
             .help = "such as connection.ended, or connection for all of those"},
            SINCE_OPTION,
            {.name = "limit",
             .value = "N",
             .help = "only the last N; default: 100, or all with --since"},
        },
    .run = run_events,
};
