#include "cli/command.h"

#include "accounts/event.h"
#include "accounts/grant.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/sections.h"
#include "db/migrate.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct str command_option(const struct cli *cli, const char *name)
{
    return json_text(json_first(json_get(cli->options, name)));
}

__attribute__((format(printf, 3, 0))) static void print_line(FILE *stream, const char *prefix,
                                                             const char *format, va_list arguments)
{
    struct buf line = {.arena = arena_new()};
    buf_vprintf(&line, format, arguments);
    fprintf(stream, "%s%s\n", prefix, text_printable(line.arena, buf_str(&line)).ptr);
    arena_free(line.arena);
}

#define PRINT_LINE(stream, prefix, format)                                                         \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        print_line(stream, prefix, format, arguments);                                             \
        va_end(arguments);                                                                         \
    } while (0)

void command_note(struct cli *cli, const char *format, ...)
{
    (void)cli;
    PRINT_LINE(stderr, "", format);
}

int command_fail(struct cli *cli, const char *format, ...)
{
    (void)cli;
    PRINT_LINE(stderr, "ngx-mcp: ", format);
    return EXIT_FAILURE;
}

int command_misuse(struct cli *cli, const char *format, ...)
{
    PRINT_LINE(stderr, "ngx-mcp: ", format);
    fprintf(stderr, "See `ngx-mcp %s%s--help`.\n", cli->command ? cli->command->name : "",
            cli->command ? " " : "");
    return EXIT_USAGE;
}

struct str command_words(const struct cli *cli, const char *name)
{
    struct buf words = {.arena = cli->arena};
    JSON_EACH (word, json_get(cli->options, name)) {
        buf_printf(&words, "%.*s ", STR_FMT(word->text));
    }
    return buf_str(&words);
}

bool command_read_switch(struct cli *cli, struct str text, bool *is_on)
{
    *is_on = str_is_nocase(text, "on");
    bool is_valid = !text.ptr || *is_on || str_is_nocase(text, "off");
    if (!is_valid) {
        command_misuse(cli, "write on or off, not \"%.*s\"", STR_FMT(text));
    }
    return is_valid;
}

int command_report(struct cli *cli, const struct json *record, const char *format, ...)
{
    if (cli->wants_json) {
        output_json(cli->arena, record);
    } else {
        PRINT_LINE(stdout, "", format);
    }
    return EXIT_SUCCESS;
}

void command_begin(struct cli *cli)
{
    db_begin(cli->db);
    event_act_as(cli->db, UUID_NIL);
}

bool command_check(struct cli *cli, const char *problem)
{
    if (cli->db->failure) {
        command_fail(cli, "Postgres: %s", cli->db->message);
        return false;
    }
    if (problem) {
        command_fail(cli, "%s", problem);
    }
    return !problem;
}

bool command_commit(struct cli *cli, const char *problem)
{
    if (problem) {
        db_rollback(cli->db);
    } else {
        db_commit(cli->db);
    }
    return command_check(cli, problem);
}

bool command_commit_revocation(struct cli *cli, const char *problem)
{
    if (!command_commit(cli, problem)) {
        return false;
    }
    if (!revocation_await(cli->db)) {
        command_fail(cli, "the change is saved, but not every node has confirmed it: Postgres: %s",
                     cli->db->message);
        return false;
    }
    return true;
}

bool command_load_config(struct cli *cli)
{
    config_publish(&cli->config);
    return command_check(cli, sections_load(cli->arena, cli->config.path, &cli->config));
}

/* Postgres knows a local client by its system user, so even root may be refused. */
static void suggest_owner(struct cli *cli)
{
    struct stat file;
    bool is_foreign = stat(cli->config.path, &file) == 0 && file.st_uid && file.st_uid != geteuid();
    const struct passwd *owner = is_foreign ? getpwuid(file.st_uid) : NULL;
    if (owner) {
        command_note(cli, "Try as the owner of the settings file: sudo -u %s ngx-mcp %s",
                     owner->pw_name, cli->command->name);
    }
}

bool command_connect(struct cli *cli)
{
    cli->db->url = cli->config.database_url;
    db_use(cli->db, cli->arena);
    if (!command_check(cli, NULL)) {
        suggest_owner(cli);
        return false;
    }
    return true;
}

bool command_migrate(struct cli *cli, int *applied)
{
    const char *problem = db_migrate(cli->db, applied);
    if (problem) {
        command_fail(cli, "%s", problem);
    }
    return !problem;
}
