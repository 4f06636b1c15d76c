#include "cli/doctor.h"

#include "accounts/resource.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_DETAIL_BYTES 600

enum step {
    SETTINGS,
    KEY,
    DATABASE,
    MIGRATIONS,
    CAPACITY,
    CLOCK,
    SOCKET,
    PROXY,
    PROVIDERS,
    SANDBOX,
    CONNECTION,
    CHALLENGE,
    RESOURCE,
    ISSUER,
    LINK,
    SIGN_IN,
    TOKEN,
    CALL,
    STREAM,
    REVOCATION,
    STEP_COUNT,
};

#define AFTER(step) (1U << (step))

static const struct check {
    const char *name;
    struct finding (*run)(struct exam *exam);
    unsigned needs; /* the steps that must have passed */
} checks[STEP_COUNT] = {
    [SETTINGS] = {"settings", doctor_settings, 0},
    [KEY] = {"key", doctor_key, AFTER(SETTINGS)},
    [DATABASE] = {"database", doctor_database, AFTER(SETTINGS)},
    [MIGRATIONS] = {"migrations", doctor_migrations, AFTER(DATABASE)},
    [CAPACITY] = {"capacity", doctor_capacity, AFTER(MIGRATIONS)},
    [CLOCK] = {"clock", doctor_clock, AFTER(DATABASE)},
    [SOCKET] = {"socket", doctor_socket, AFTER(SETTINGS)},
    [PROXY] = {"proxy", doctor_proxy, AFTER(SETTINGS)},
    [PROVIDERS] = {"providers", doctor_providers, AFTER(MIGRATIONS)},
    [SANDBOX] = {"sandbox", doctor_sandbox, AFTER(SETTINGS)},
    [CONNECTION] = {"connection", doctor_connection, 0},
    [CHALLENGE] = {"challenge", doctor_challenge, AFTER(CONNECTION)},
    [RESOURCE] = {"resource", doctor_resource, AFTER(CHALLENGE)},
    [ISSUER] = {"issuer", doctor_issuer, AFTER(RESOURCE)},
    [LINK] = {"link", doctor_link, AFTER(CHALLENGE)},
    [SIGN_IN] = {"sign-in", doctor_sign_in, AFTER(ISSUER) | AFTER(LINK)},
    [TOKEN] = {"token", doctor_token, AFTER(MIGRATIONS) | AFTER(RESOURCE) | AFTER(LINK)},
    [CALL] = {"call", doctor_call, AFTER(TOKEN)},
    [STREAM] = {"stream", doctor_stream, AFTER(CALL)},
    [REVOCATION] = {"revocation", doctor_revocation, AFTER(TOKEN)},
};

/* A finding can quote what a server sent. */
static struct str presentable(struct arena *arena, const char *text)
{
    return text ? text_truncate(arena, text_printable(arena, str_from(text)), MAX_DETAIL_BYTES)
                : STR_NONE;
}

static void print_finding(struct cli *cli, const char *name, struct finding finding)
{
    static const char *const statuses[] = {
        [VERDICT_SKIPPED] = "skipped", [VERDICT_OK] = "ok", [VERDICT_FAILED] = "failed"};
    struct str detail = presentable(cli->arena, finding.detail);
    struct str fix = presentable(cli->arena, finding.fix);
    if (cli->wants_json) {
        struct json *record = json_new(cli->arena, JSON_OBJECT);
        json_put_text(cli->arena, record, "check", str_from(name));
        json_put_text(cli->arena, record, "status", str_from(statuses[finding.verdict]));
        json_put_text(cli->arena, record, "detail", detail);
        json_put_text(cli->arena, record, "fix", fix);
        output_json(cli->arena, record);
        return;
    }
    printf("%-8s %-11s %.*s\n", fix.ptr ? "FAILED" : statuses[finding.verdict], name,
           STR_FMT(detail));
    if (fix.ptr) {
        printf("%-8s %-11s %.*s\n", "", "fix:", STR_FMT(fix));
    }
}

static int run_checks(struct exam *exam)
{
    unsigned passed = 0;
    int status = EXIT_SUCCESS;
    for (unsigned step = 0; step < STEP_COUNT; step++) {
        unsigned missing = checks[step].needs & ~passed;
        struct finding finding =
            missing ? SKIP(SAY(exam, "needs the %s check", checks[__builtin_ctz(missing)].name))
                    : checks[step].run(exam);
        passed |= finding.verdict == VERDICT_OK ? AFTER(step) : 0;
        status = finding.verdict == VERDICT_FAILED ? EXIT_FAILURE : status;
        print_finding(exam->cli, checks[step].name, finding);
    }
    return status;
}

static int run_doctor(struct cli *cli)
{
    struct exam exam = {.cli = cli,
                        .arena = cli->arena,
                        .url = resource_canonical(cli->arena, cli->operands[0]),
                        .ca_file = command_option(cli, "ca-file").ptr};
    struct url url;
    if (!exam.url.ptr || !url_parse(cli->arena, exam.url, &url)) {
        return command_misuse(cli, RESOURCE_PROBLEM);
    }
    if (!str_is(url.scheme, "https") && !url.is_loopback) {
        return command_misuse(cli, "the URL must be https, unless its host is loopback");
    }
    if (exam.ca_file && access(exam.ca_file, R_OK) != 0) {
        return command_misuse(cli, "cannot read --ca-file %s", exam.ca_file);
    }
    exam.origin = url.origin;
    exam.path = url_is_bare(&url) ? STR("/") : url.after_port;
    return run_checks(&exam);
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = {"URL"},
    .summary = "Check this node, and reach an MCP endpoint as a client would.",
    .details =
        "Each failure comes with its cause and what to change. If the URL is an endpoint of\n"
        "this engine, it is sent a token that lasts a minute, reaches no workspace, and is\n"
        "revoked at the end.\n",
    .options =
        {
            {.name = "user",
             .value = "EMAIL",
             .help = "whom that token acts as; default: the first administrator"},
            {.name = "ca-file",
             .value = "FILE",
             .help = "the authorities to trust for the URL; default: the system's"},
        },
    .needs = NEEDS_NOTHING,
    .run = run_doctor,
};
