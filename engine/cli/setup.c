/* The commands that make an installation and run it. */
#include "accounts/vault.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/serve.h"
#include "db/migrate.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"

EMBED(init_config, "engine/cli/init_config.txt");
EMBED(init_steps, "engine/cli/init_steps.txt");

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* Mode 600. The file appears whole or not at all, and never in place of another. */
static bool create_private_file(struct cli *cli, const char *path, struct str content)
{
    char *draft = (char *)arena_printf(cli->arena, "%s.XXXXXX", path).ptr;
    mkdir(dirname((char *)arena_copy(cli->arena, str_from(path)).ptr), 0755);
    int file = mkostemp(draft, O_CLOEXEC);
    bool ok = file >= 0 && dprintf(file, "%.*s\n", STR_FMT(content)) >= 0 && fsync(file) == 0 &&
              (link(draft, path) == 0 || errno == EEXIST);
    if (!ok) {
        command_fail(cli, "cannot write %s: %s", path, strerror(errno));
    }
    if (file >= 0) {
        close(file);
        unlink(draft);
    }
    return ok;
}

/* *new_text is set when there is no file yet. */
static int read_settings(struct cli *cli, struct str *new_text)
{
    const char *path = cli->config.path;
    struct str url = command_option(cli, "database-url");
    if (is_missing(path)) {
        if (!url.len) {
            return command_misuse(cli, "%s does not exist: give --database-url to make it", path);
        }
        *new_text = arena_printf(cli->arena, "%surl = %s", init_config, url.ptr);
    }
    if (new_text->ptr ? !command_check(cli, config_parse(cli->arena, path, *new_text, &cli->config))
                      : !command_load_config(cli)) {
        return EXIT_FAILURE;
    }
    if (!url.ptr || str_is(str_trim(url), cli->config.database_url)) {
        return EXIT_SUCCESS;
    }
    if (new_text->ptr) {
        return command_misuse(cli, "--database-url must be one line, with no comment or quotes");
    }
    return command_fail(cli, "%s names another database: edit it, or leave out --database-url",
                        path);
}

static bool migrate(struct cli *cli, int *applied)
{
    const char *problem = db_migrate(cli->db, applied);
    if (problem) {
        command_fail(cli, "%s", problem);
    }
    return !problem;
}

/* As one word, for a shell or for nginx; `quote` is how that reader spells a ' inside quotes. */
static void print_word(struct arena *arena, const char *word, const char *quote)
{
    word = text_printable(arena, str_from(word)).ptr;
    const char *mark = word[strspn(word, PLAIN_CHARACTERS)] ? "'" : "";
    fputs(mark, stdout);
    for (; *word; word++) {
        fputs(*word == '\'' ? quote : (char[]){*word, '\0'}, stdout);
    }
    fputs(mark, stdout);
}

static void print_next_steps(struct cli *cli)
{
    struct str rest = EMBEDDED(init_steps);
    const char *config = strstr(rest.ptr, "{config}");
    const char *socket = strstr(rest.ptr, "{socket}");
    printf("%.*s", (int)(config - rest.ptr), rest.ptr);
    print_word(cli->arena, cli->config.path, "'\\''");
    config += strlen("{config}");
    printf("%.*s", (int)(socket - config), config);
    print_word(cli->arena, arena_printf(cli->arena, "unix:%s", cli->config.socket).ptr, "\\'");
    fputs(socket + strlen("{socket}"), stdout);
}

static int run_init(struct cli *cli)
{
    const struct config *config = &cli->config;
    struct str new_text = STR_NONE;
    int status = read_settings(cli, &new_text);
    if (status != EXIT_SUCCESS) {
        return status;
    }
    /* The file comes after the database, so a mistyped URL leaves nothing behind. */
    int applied = 0;
    bool needs_key = access(config->key_file, F_OK) != 0;
    if (!command_connect(cli) || !migrate(cli, &applied) ||
        (new_text.ptr && !create_private_file(cli, config->path, new_text)) ||
        (needs_key &&
         !create_private_file(cli, config->key_file, crypto_secret(cli->arena, VAULT_KEY_BYTES)))) {
        return EXIT_FAILURE;
    }
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_text(cli->arena, record, "config", text_printable(cli->arena, str_from(config->path)));
    json_put_text(cli->arena, record, "key_file",
                  text_printable(cli->arena, str_from(config->key_file)));
    json_put_text(cli->arena, record, "socket",
                  text_printable(cli->arena, str_from(config->socket)));
    json_put_int(cli->arena, record, "applied", applied);
    command_report(cli, record, "The database is ready. Settings: %s (%s). Key: %s (%s).",
                   config->path, new_text.ptr ? "new" : "kept", config->key_file,
                   needs_key ? "new" : "kept");
    if (!cli->wants_json) {
        print_next_steps(cli);
    }
    return EXIT_SUCCESS;
}

const struct command init_command = {
    .name = "init",
    .summary = "Set up the database, the settings file and the key file.",
    .details = "The database must exist. Nothing is overwritten, so it is safe to run again.\n",
    .options = {{.name = "database-url",
                 .value = "URL",
                 .help = "for a new settings file, such as postgresql:///ngx_mcp"}},
    .needs = NEEDS_NOTHING,
    .run = run_init,
};

static int run_serve(struct cli *cli)
{
    bool has_keys = command_check(cli, vault_load(cli->arena, cli->config.key_file));
    return has_keys ? serve(&cli->config) : EXIT_FAILURE;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the engine until SIGTERM or SIGINT.",
    .needs = NEEDS_CONFIG,
    .run = run_serve,
};

static int run_migrate(struct cli *cli)
{
    int applied = 0;
    if (!migrate(cli, &applied)) {
        return EXIT_FAILURE;
    }
    struct json *record = json_new(cli->arena, JSON_OBJECT);
    json_put_int(cli->arena, record, "applied", applied);
    return command_report(cli, record, "The schema is up to date; migrations applied now: %d.",
                          applied);
}

const struct command migrate_command = {
    .name = "migrate",
    .summary = "Bring the database's schema up to date, all or nothing.",
    .needs = NEEDS_DATABASE,
    .run = run_migrate,
};
