#include "accounts/vault.h"
#include "base/clock.h"
#include "cli/announced.h"
#include "cli/doctor.h"
#include "cli/sections.h"
#include "db/migrate.h"
#include "sandbox/sandbox.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Well inside the half minute of a second factor's code. */
#define MAX_SKEW_SECONDS 10

struct finding doctor_settings(struct exam *exam)
{
    struct config *config = &exam->cli->config;
    const char *problem = sections_load(exam->arena, config->path, config);
    return problem ? FAIL(problem, "mend that, or name the engine's file with --config; run this "
                                   "on the engine's machine, as its user")
                   : PASS(config->path);
}

struct finding doctor_key(struct exam *exam)
{
    const char *path = exam->cli->config.key_file;
    const char *problem = vault_load(exam->arena, path);
    return problem ? FAIL(problem,
                          "mend that, or `key_file` under [engine]; run this as the engine's user")
                   : PASS(path);
}

struct finding doctor_database(struct exam *exam)
{
    struct db *db = exam->cli->db;
    db->url = exam->cli->config.database_url;
    db_use(db, exam->arena);
    struct str version = db_get_text(db_select(db, "SHOW server_version"), 0, 0);
    if (db->failure) {
        return FAIL(SAY(exam, "Postgres: %s", db->message),
                    SAY(exam,
                        "start Postgres, run this as the engine's user, or mend `url` under "
                        "[database] in %s",
                        exam->cli->config.path));
    }
    return PASS(SAY(exam, "Postgres %.*s", STR_FMT(version)));
}

struct finding doctor_migrations(struct exam *exam)
{
    const char *problem = db_check_schema(exam->cli->db);
    if (problem) {
        return FAIL(problem, "bring the schema and this program to one version, then restart the "
                             "engine");
    }
    exam->announced_issuer = announced_issuer(exam->cli->db, exam->url);
    exam->is_outside = announced_trust(exam->cli->db, exam->url).len > 0;
    return PASS("the schema is this program's");
}

struct finding doctor_clock(struct exam *exam)
{
    struct db *db = exam->cli->db;
    db_use(db, exam->arena);
    struct db_rows now = db_select(db, "SELECT statement_timestamp()");
    if (!now.count) {
        return SKIP(SAY(exam, "Postgres: %s", db->message));
    }
    long long skew_s = (clock_us(CLOCK_REALTIME) - db_get_unix_us(now, 0, 0)) / 1000000;
    if (llabs(skew_s) > MAX_SKEW_SECONDS) {
        return FAIL(
            SAY(exam, "this machine is %lld s %s Postgres, so they disagree about what has expired",
                llabs(skew_s), skew_s > 0 ? "ahead of" : "behind"),
            "run `timedatectl set-ntp true` on both machines");
    }
    return PASS("this machine agrees with Postgres");
}

/* Opens a link as a worker would, but only as far as the engine's version. Returns 0 or an errno.
 */
static int greet(int fd, const char *path, uint32_t *version)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {.tv_sec = PROBE_SECONDS};
    struct wire_frame frame = {.type = WIRE_HELLO, .hello.version = WIRE_VERSION};
    size_t size = wire_size(&frame);
    char bytes[64];
    if (strlen(path) >= sizeof address.sun_path) {
        return ENAMETOOLONG;
    }
    memcpy(address.sun_path, path, strlen(path));
    wire_encode(&frame, bytes);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        send(fd, bytes, size, MSG_NOSIGNAL) < 0) {
        return errno;
    }
    ssize_t len = recv(fd, bytes, size, MSG_WAITALL);
    if (len < 0) {
        return errno;
    }
    if (wire_decode(bytes, (size_t)len, &frame, &size) == WIRE_OK && frame.type == WIRE_HELLO) {
        *version = frame.hello.version;
    }
    return 0;
}

struct finding doctor_socket(struct exam *exam)
{
    const struct config *config = &exam->cli->config;
    const char *path = config->socket;
    uint32_t version = 0;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int error = greet(fd, path, &version);
    close(fd);
    struct stat file;
    if (error == EACCES) {
        return SKIP(SAY(exam, "this user may not open %s; the engine's may", path));
    }
    if (error == EAGAIN) {
        return FAIL(SAY(exam, "the engine at %s says nothing for %d s", path, PROBE_SECONDS),
                    "read its log, and restart it");
    }
    if (error) {
        return FAIL(
            SAY(exam, "no engine listens at %s: %s", path, strerror(error)),
            SAY(exam,
                "start ngx-mcp.socket or `ngx-mcp serve`, or mend `socket` under [engine] in %s",
                config->path));
    }
    if (version != WIRE_VERSION) {
        return FAIL(SAY(exam, "what listens at %s is not this version of the engine", path),
                    "restart the engine, and then nginx");
    }
    if (stat(path, &file) == 0 && (file.st_mode & S_IWOTH)) {
        return FAIL(SAY(exam, "any user may open %s, and so act as anyone", path),
                    SAY(exam, "run `chmod 660 %s`, and find what changed its mode", path));
    }
    return PASS(SAY(exam, "the engine answers at %s", path));
}

/* To ask the proxy for anything would be to reach a host that the operator has not named. */
struct finding doctor_proxy(struct exam *exam)
{
    const struct config *config = &exam->cli->config;
    if (!config->outbound.proxy) {
        return SKIP("none is set");
    }
    const char *fix = SAY(exam, "mend `proxy` under [outbound] in %s", config->path);
    struct probe_request request = {.url = probe_proxy_address(exam->arena, config->outbound.proxy),
                                    .ca_file = config->outbound.ca_bundle,
                                    .only_connects = true};
    if (!request.url) {
        return FAIL("it is not a URL such as http://proxy.example.com:3128", fix);
    }
    struct probe_answer answer = probe(exam->arena, &request);
    if (answer.code == CURLE_PEER_FAILED_VERIFICATION) {
        fix = SAY(exam, "add its authority to `ca_bundle` under [outbound] in %s", config->path);
    }
    return answer.error ? FAIL(SAY(exam, "%s: %s", request.url, answer.error), fix)
                        : PASS(SAY(exam, "%s accepts connections", request.url));
}

struct finding doctor_sandbox(struct exam *exam)
{
    struct sandbox sandbox = {.argv = (const char *[]){"true", NULL}};
    struct sandbox_run run = {.input_fd = -1, .timeout_ms = PROBE_SECONDS * 1000};
    if (sandbox_run(exam->arena, &exam->cli->config, &sandbox, &run) != SANDBOX_EXITED ||
        run.status) {
        return FAIL(SAY(exam, "no stdio upstream or extractor can run: %.*s", STR_FMT(run.errors)),
                    "install bubblewrap 0.8 or later, and let unprivileged users make user "
                    "namespaces");
    }
    return PASS("bubblewrap can confine child processes");
}
