#include "extract/extract.h"

#include "cli/commands.h"

#include <sys/stat.h>
#include <unistd.h>

static int run(struct cli *cli)
{
    /* The document is mapped, so a pipe would pass for an empty file. */
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISREG(input.st_mode)) {
        return command_misuse(cli, "standard input must be a file: give it as < FILE");
    }
    return extract_serve(cli->operands[0].ptr);
}

const struct command extract_command = {
    .name = "extract",
    .operands = {"FORMAT"},
    .summary = "Print the text of an html, docx, xlsx or pptx file on standard input.",
    .details = "The engine runs this in its sandbox. Run by hand, it has none.\n",
    .needs = NEEDS_NOTHING,
    .run = run,
};
