#include "accounts/grant.h"
#include "accounts/token.h"
#include "base/crypto.h"
#include "cli/announced.h"
#include "cli/doctor.h"
#include "mcp/message.h"

#define TOKEN_SECONDS 60
#define TOKEN_BYTES 48
#define REVISION "2026-07-28"
#define CALLED_TOOL "get_info"

/* `members` are those of params, each followed by a comma. */
static struct probe_answer rpc(struct exam *exam, struct str token, const char *method,
                               const char *members)
{
    const char *headers[] = {
        "Content-Type: application/json",
        "Accept: application/json, text/event-stream",
        ("MCP-Protocol-Version: " REVISION),
        SAY(exam, "Mcp-Method: %s", method),
        /* libcurl leaves out a header that has no value. */
        SAY(exam, "Mcp-Name:%s", strcmp(method, "tools/call") == 0 ? " " CALLED_TOOL : ""),
        token.ptr ? SAY(exam, "Authorization: Bearer %.*s", STR_FMT(token)) : NULL,
        NULL,
    };
    const char *body =
        SAY(exam,
            "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":{%s\"_meta\":{"
            "\"io.modelcontextprotocol/protocolVersion\":\"" REVISION "\","
            "\"io.modelcontextprotocol/clientCapabilities\":{}}}}",
            method, members);
    struct probe_request request = {
        .url = exam->url.ptr, .ca_file = exam->ca_file, .headers = headers, .body = body};
    return probe(exam->arena, &request);
}

struct probe_answer doctor_discover(struct exam *exam, struct str token)
{
    return rpc(exam, token, "server/discover", "");
}

static struct probe_answer call_tool(struct exam *exam)
{
    return rpc(exam, exam->token, "tools/call", "\"name\":\"" CALLED_TOOL "\",\"arguments\":{},");
}

static bool has_error(const struct probe_answer *answer, const char *error)
{
    return str_is(json_text(json_get(answer->json, "error")), error);
}

/* A made-up token is no secret, and only an engine with a database can call it invalid. */
struct finding doctor_link(struct exam *exam)
{
    struct probe_answer answer = doctor_discover(exam, crypto_secret(exam->arena, TOKEN_BYTES));
    const char *socket = exam->cli->config.socket;
    if (has_error(&answer, "invalid_token")) {
        return PASS("nginx asks an engine about tokens");
    }
    if (has_error(&answer, "temporarily_unavailable")) {
        return FAIL("503: nginx cannot reach the engine, or the engine cannot reach Postgres",
                    SAY(exam,
                        "if both run, write `mcp_engine unix:%s;`, put nginx's user in the "
                        "socket's group, and restart nginx; its error log has the reason",
                        socket ? socket : CONFIG_DEFAULT_SOCKET));
    }
    if (answer.response.status == exam->first_answer.response.status) {
        return FAIL("a token makes no difference, so the Authorization header does not arrive",
                    "let the balancer pass it on: remove its `proxy_set_header Authorization`");
    }
    return doctor_blame_endpoint(exam, &answer);
}

static const char *choose_user(struct exam *exam, struct user *user)
{
    struct db *db = exam->cli->db;
    struct str email = command_option(exam->cli, "user");
    if (!email.ptr) {
        email =
            db_get_text(db_select(db, "SELECT email FROM users WHERE disabled_at IS NULL ORDER"
                                      " BY may_connect DESC, is_admin DESC, created_at LIMIT 1"),
                        0, 0);
    }
    return email.ptr ? user_find(db, email, user) : "there is nobody for a token to act as";
}

struct finding doctor_token(struct exam *exam)
{
    struct db *db = exam->cli->db;
    if (!announced_issuer(db, exam->url).ptr) {
        return FAIL("nginx has not named this URL to this engine, so no token is sent to it",
                    SAY(exam,
                        "write `mcp_engine unix:%s;` in its server and reload nginx, or name the "
                        "other engine's file with --config",
                        exam->cli->config.socket));
    }
    struct token_request request = {.scope = STR("mcp:use"),
                                    .resource = exam->url,
                                    .workspaces = json_new(exam->arena, JSON_ARRAY),
                                    .lifetime_s = TOKEN_SECONDS};
    struct json *record = NULL;
    command_begin(exam->cli);
    const char *problem = choose_user(exam, &request.user);
    problem = problem ? problem : token_create(db, &request, &record);
    if (problem) {
        db_rollback(db);
    } else {
        db_commit(db);
    }
    if (db->failure) {
        return FAIL(SAY(exam, "Postgres: %s", db->message), "read Postgres's log");
    }
    if (problem) {
        return FAIL(problem, "run `ngx-mcp user add EMAIL --admin`, or name a person with --user");
    }
    exam->token = json_text(json_get(record, "token"));
    uuid_from_text(json_text(json_get(record, "id")), &exam->grant);
    return PASS(SAY(exam, "for %.*s, with mcp:use and no workspace, for %d s",
                    STR_FMT(request.user.email), TOKEN_SECONDS));
}

static struct finding blame_call(struct exam *exam, const struct probe_answer *answer)
{
    struct str description = json_text(json_get(answer->json, "error_description"));
    struct str message = json_text(json_get(json_get(answer->json, "error"), "message"));
    if (has_error(answer, "invalid_token")) {
        return FAIL("the token is refused, so the URL leads to an engine on another database",
                    "give every node the same `url` under [database], and check the balancer");
    }
    if (has_error(answer, "connection_paused")) {
        return FAIL("connected apps are paused, for this person or for everyone",
                    "run `ngx-mcp settings set connected_apps on`, or name another with --user");
    }
    if (str_find(description, STR("mcp_deny_tools"))) {
        return FAIL(SAY(exam, "%.*s", STR_FMT(description)),
                    "mend that name in `mcp_deny_tools`, and reload nginx");
    }
    if (answer->response.status == 503) {
        return FAIL("503: the engine cannot run or record a call",
                    "read the engine's log, and check that Postgres has disk space");
    }
    if (answer->response.status == 400 && message.ptr) {
        return FAIL(SAY(exam, "400: %.*s", STR_FMT(message)),
                    "let the balancer pass on the body, Content-Type and every Mcp-* header");
    }
    return doctor_blame_endpoint(exam, answer);
}

struct finding doctor_call(struct exam *exam)
{
    struct probe_answer answer = call_tool(exam);
    const struct json *info = json_get(json_get(answer.json, "result"), "structuredContent");
    int64_t code = json_int_or(json_get(json_get(answer.json, "error"), "code"), 0);
    if (json_get(info, "version")) {
        return PASS(SAY(exam, CALLED_TOOL " is answered by version %.*s", FIELD(info, "version")));
    }
    if (answer.response.status == 200 && code == RPC_INVALID_PARAMS) {
        return PASS("the engine answers, though this endpoint does not offer " CALLED_TOOL);
    }
    return blame_call(exam, &answer);
}

/* The stream stays open, so its first event arrives only if nothing waits for more. */
struct finding doctor_stream(struct exam *exam)
{
    struct probe_answer answer = rpc(exam, exam->token, "subscriptions/listen",
                                     "\"notifications\":{\"toolsListChanged\":true},");
    if (str_find(answer.response.body, STR("subscriptions/acknowledged"))) {
        return PASS("events arrive at once");
    }
    if (answer.code == CURLE_OPERATION_TIMEDOUT) {
        return FAIL(SAY(exam, "no event came in %d s, so something in front of nginx buffers",
                        PROBE_SECONDS),
                    "write `proxy_buffering off;` in the balancer, or have it or the CDN neither "
                    "buffer nor compress text/event-stream");
    }
    return blame_call(exam, &answer);
}

struct finding doctor_revocation(struct exam *exam)
{
    struct db *db = exam->cli->db;
    command_begin(exam->cli);
    grant_end(db, exam->grant, "the doctor's check is over");
    if (!db_commit(db) || !revocation_await(db)) {
        return FAIL(SAY(exam, "Postgres: %s", db->message),
                    "mend Postgres; the token expires by itself within a minute");
    }
    if (call_tool(exam).response.status == 200) {
        return FAIL(
            "the revoked token still gets 200, so something in front replays answers",
            "write `proxy_cache off;` in the balancer, or take the URL out of the CDN's cache");
    }
    return PASS("the token is revoked");
}
