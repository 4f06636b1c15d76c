/* The man page and the shell's completion, from the commands' declarations. */
#include "base/embed.h"
#include "cli/commands.h"
#include "cli/help.h"

#include <stdlib.h>

EMBED(manual_head, "engine/cli/manual_head.txt");
EMBED(manual_tail, "engine/cli/manual_tail.txt");
EMBED(manual_completion, "engine/cli/manual_completion.txt");

/* As whole lines that roff takes for plain text. */
static void print_roff(struct str text)
{
    while (text.len) {
        struct str line = str_cut(&text, '\n');
        fputs("\\&", stdout);
        for (size_t i = 0; i < line.len; i++) {
            char c = line.ptr[i];
            fputs(c == '-'    ? "\\-"
                  : c == '\\' ? "\\e"
                  : c == '\'' ? "\\(aq"
                  : c == '`'  ? "\\(ga"
                              : (char[]){c, '\0'},
                  stdout);
        }
        putchar('\n');
    }
}

static void print_term(struct str term)
{
    puts(".TP\n.B");
    print_roff(term);
}

static void print_roff_options(struct arena *arena, const struct command_option *option)
{
    for (; option->name; option++) {
        print_term(str_from(help_spelling(arena, option)));
        print_roff(str_from(option->help));
    }
}

static int run_manual(struct cli *cli)
{
    printf(".TH NGX\\-MCP 8 \"\" \"ngx\\-mcp " NGX_MCP_VERSION "\"\n.nh\n.ad l\n%s", manual_head);
    print_roff_options(cli->arena, common_options);
    puts(".SH COMMANDS");
    for (const struct command *const *command = cli->commands; *command; command++) {
        print_term(help_usage(cli->arena, *command));
        print_roff(str_from((*command)->summary));
        print_roff(str_from((*command)->details));
        puts(".RS");
        print_roff_options(cli->arena, (*command)->options);
        puts(".RE");
    }
    fputs(manual_tail, stdout);
    return EXIT_SUCCESS;
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Print the man page, in roff.",
    .needs = NEEDS_NOTHING,
    .run = run_manual,
};

static void print_completions(const char *name, const struct command_option *option)
{
    printf("    ['%s']='", name);
    for (; option->name; option++) {
        printf(" --%s%s", option->name, option->value ? "=" : "");
    }
    puts("'");
}

static int run_completion(struct cli *cli)
{
    puts("# The options of each command, and under . those of all. An = marks one with a value.\n"
         "declare -gA _ngx_mcp_options=(");
    print_completions(".", common_options);
    for (const struct command *const *command = cli->commands; *command; command++) {
        print_completions((*command)->name, (*command)->options);
    }
    printf(")\n%s", manual_completion);
    return EXIT_SUCCESS;
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print the script that completes these commands in bash.",
    .needs = NEEDS_NOTHING,
    .run = run_completion,
};
