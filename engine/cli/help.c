#include "cli/help.h"

const struct command_option common_options[] = {
    {.name = "config",
     .value = "FILE",
     .help = "default: $NGX_MCP_CONFIG, or else " CONFIG_DEFAULT_PATH},
    {.name = "json", .help = "print JSON, one object a line"},
    {.name = "help", .help = "show this help"},
    {.name = "version", .help = "show the version"},
    {0},
};

const char *help_spelling(struct arena *arena, const struct command_option *option)
{
    return arena_printf(arena, "--%s%s%s", option->name, option->value ? " " : "",
                        option->value ? option->value : "")
        .ptr;
}

static void print_options(struct arena *arena, const struct command_option *option)
{
    for (; option->name; option++) {
        printf("  %-20s %s\n", help_spelling(arena, option), option->help);
    }
}

struct str help_usage(struct arena *arena, const struct command *command)
{
    struct buf usage = {.arena = arena};
    buf_puts(&usage, command->name);
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS && command->operands[i]; i++) {
        buf_printf(&usage, " %s", command->operands[i]);
    }
    for (const struct command_option *option = command->options; option->name; option++) {
        buf_printf(&usage, option->is_required ? " %s%s" : " [%s]%s", help_spelling(arena, option),
                   option->repeats ? "..." : "");
    }
    return buf_str(&usage);
}

void help_command(struct arena *arena, const struct command *command)
{
    struct str usage = help_usage(arena, command);
    printf("Usage: ngx-mcp %.*s\n\n%s\n", STR_FMT(usage), command->summary);
    if (command->details) {
        printf("\n%s", command->details);
    }
    printf("\nOptions:\n");
    print_options(arena, command->options);
    print_options(arena, common_options);
}

void help_overview(FILE *stream, const struct command *const *commands, const char *group)
{
    fprintf(stream, "Usage: ngx-mcp [--config FILE] [--json] COMMAND ...\n\nCommands:\n");
    for (; *commands; commands++) {
        if (str_starts(str_from((*commands)->name), group)) {
            fprintf(stream, "  %-20s %s\n", (*commands)->name, (*commands)->summary);
        }
    }
    fprintf(stream, "\n`ngx-mcp COMMAND --help` explains a command.\n");
}
