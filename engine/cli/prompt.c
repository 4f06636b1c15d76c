#include "cli/prompt.h"

#include "accounts/password.h"
#include "base/crypto.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#define GENERATED_BYTES 16
/* More than any acceptable password, so that one which is cut here is still refused. */
#define INPUT_MAX_BYTES 4096

static struct termios original_terminal;

static struct str read_password(struct arena *arena, bool stops_at_newline)
{
    struct buf input = {.arena = arena};
    int c = 0;
    while (input.len < INPUT_MAX_BYTES && (c = getchar()) != EOF &&
           !(stops_at_newline && c == '\n')) {
        buf_putc(&input, (char)c);
    }
    struct str password = buf_str(&input);
    if (str_starts(password, "\xef\xbb\xbf")) {
        password = str_skip(password, 3);
    }
    while (str_ends(password, "\n") || str_ends(password, "\r")) {
        password.len--;
    }
    return password;
}

static void restore_terminal_and_die(int number)
{
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &original_terminal);
    raise(number);
}

static const char *ask_twice(struct arena *arena, struct str *password)
{
    struct sigaction restore = {.sa_handler = restore_terminal_and_die, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &restore, NULL);
    sigaction(SIGTERM, &restore, NULL);
    struct termios hidden = original_terminal;
    hidden.c_lflag = (hidden.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);

    fputs("Password: ", stderr);
    *password = read_password(arena, true);
    const char *problem = password_problem(*password);
    if (!problem) {
        fputs("Again: ", stderr);
        problem = str_eq(*password, read_password(arena, true)) ? NULL : "the passwords differ";
    }
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &original_terminal);
    return problem;
}

const char *prompt_new_password(struct cli *cli, struct new_password *password)
{
    *password = (struct new_password){0};
    if (tcgetattr(STDIN_FILENO, &original_terminal) == 0) {
        return ask_twice(cli->arena, &password->text);
    }
    password->is_generated = !command_has(cli, "password-stdin");
    password->text = password->is_generated ? crypto_secret(cli->arena, GENERATED_BYTES)
                                            : read_password(cli->arena, false);
    return NULL;
}
