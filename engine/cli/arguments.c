#include "cli/arguments.h"

#include "cli/help.h"

#include <getopt.h>
#include <stdlib.h>

#define MAX_OPTIONS (COMMAND_MAX_OPTIONS + 8)
/* getopt_long() gives 1 for a word, and our options' indexes from here up. */
#define WORD 1
#define FIRST_OPTION 256

struct parser {
    struct cli *cli;
    const struct command *const *commands;
    const char *group; /* "" or, say, "user " */
    size_t operand_count;
    size_t option_count;
    const struct command_option *declared[MAX_OPTIONS];
    struct option options[MAX_OPTIONS + 1];
};

static void offer(struct parser *parser, const struct command_option *option)
{
    for (; option->name; option++) {
        size_t index = parser->option_count++;
        parser->declared[index] = option;
        parser->options[index] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                            FIRST_OPTION + (int)index};
    }
}

static int take_option(struct cli *cli, const struct command_option *option, const char *value)
{
    struct json *values = json_get(cli->options, option->name);
    if (values && option->value && !option->repeats) {
        return command_misuse(cli, "--%s can be given only once", option->name);
    }
    if (!values) {
        values = json_put(cli->options, option->name, json_new(cli->arena, JSON_ARRAY));
    }
    json_push(values, json_string(cli->arena, str_from(value ? value : "")));
    return EXIT_SUCCESS;
}

static int take_command_word(struct parser *parser, const char *word)
{
    struct cli *cli = parser->cli;
    struct str name = arena_printf(cli->arena, "%s%s", parser->group, word);
    const char *group = arena_printf(cli->arena, "%s ", name.ptr).ptr;
    if (str_is(name, "help")) {
        return take_option(cli, &(struct command_option){.name = "help"}, NULL);
    }
    for (const struct command *const *command = parser->commands; *command; command++) {
        if (str_is(name, (*command)->name)) {
            cli->command = *command;
            offer(parser, cli->command->options);
            return EXIT_SUCCESS;
        }
        if (str_starts(str_from((*command)->name), group)) {
            parser->group = group;
            return EXIT_SUCCESS;
        }
    }
    return command_misuse(cli, "there is no command \"%s\"", name.ptr);
}

static int take_word(struct parser *parser, const char *word)
{
    struct cli *cli = parser->cli;
    if (!cli->command) {
        return take_command_word(parser, word);
    }
    if (parser->operand_count == COMMAND_MAX_OPERANDS ||
        !cli->command->operands[parser->operand_count]) {
        return command_misuse(cli, "too many arguments; put quotes round a value that has spaces");
    }
    cli->operands[parser->operand_count++] = str_from(word);
    return EXIT_SUCCESS;
}

static int refuse_option(struct parser *parser, const char *argument)
{
    if (optopt >= FIRST_OPTION) {
        const struct command_option *option = parser->declared[optopt - FIRST_OPTION];
        return command_misuse(parser->cli, "--%s %s value", option->name,
                              option->value ? "needs a" : "takes no");
    }
    if (optopt) {
        return command_misuse(parser->cli, "unknown option -%c", optopt);
    }
    return command_misuse(parser->cli, "unknown option %.*s", (int)strcspn(argument, "="),
                          argument);
}

int arguments_parse(struct cli *cli, const struct command *const *commands, int argc, char **argv,
                    const char **group)
{
    struct parser parser = {.cli = cli, .commands = commands, .group = ""};
    offer(&parser, common_options);
    cli->options = json_new(cli->arena, JSON_OBJECT);

    int status = EXIT_SUCCESS;
    int code = 0;
    while (!status && (code = getopt_long(argc, argv, "-:h", parser.options, NULL)) != -1) {
        if (code == WORD) {
            status = take_word(&parser, optarg);
        } else if (code == 'h') {
            status = take_option(cli, &(struct command_option){.name = "help"}, NULL);
        } else if (code >= FIRST_OPTION) {
            status = take_option(cli, parser.declared[code - FIRST_OPTION], optarg);
        } else {
            status = refuse_option(&parser, argv[optind - 1]);
        }
    }
    for (int i = optind; !status && i < argc; i++) {
        status = take_word(&parser, argv[i]);
    }
    *group = parser.group;
    return status;
}

int arguments_check(struct cli *cli)
{
    const struct command *command = cli->command;
    for (size_t i = 0; i < COMMAND_MAX_OPERANDS && command->operands[i]; i++) {
        if (!cli->operands[i].ptr && command->operands[i][0] != '[') {
            return command_misuse(cli, "%s is missing", command->operands[i]);
        }
    }
    for (const struct command_option *option = command->options; option->name; option++) {
        if (option->is_required && !command_has(cli, option->name)) {
            return command_misuse(cli, "--%s %s is missing", option->name, option->value);
        }
    }
    return EXIT_SUCCESS;
}
