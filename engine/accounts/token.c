#include "accounts/token.h"

#include "accounts/grant.h"
#include "accounts/member.h"
#include "accounts/records.h"
#include "accounts/resource.h"
#include "base/embed.h"

EMBED(token_list_sql, "engine/accounts/token_list.sql");

static struct json *find_tokens(struct db *db, struct uuid user, struct uuid grant, bool with_ended)
{
    static const struct field fields[] = {
        {"id", FIELD_UUID},
        {"email", FIELD_TEXT},
        {"app", FIELD_TEXT},
        {"client_id", FIELD_TEXT},
        {"scope", FIELD_TEXT},
        {"resource", FIELD_TEXT},
        {"workspaces", FIELD_JSON},
        {"status", FIELD_TEXT},
        {"created_at", FIELD_TIME},
        {"expires_at", FIELD_TIME},
        {"last_used_at", FIELD_TIME},
        {"end_reason", FIELD_TEXT},
        {0},
    };
    struct db_rows rows =
        db_query(db, token_list_sql, db_uuid(user), db_uuid(grant), db_bool(with_ended));
    return records_from(db->arena, rows, fields);
}

struct json *token_list(struct db *db, struct uuid user, bool with_ended)
{
    return find_tokens(db, user, UUID_NIL, with_ended);
}

static const char *choose_scopes(struct arena *arena, struct str list, struct grant_terms *terms)
{
    struct str unknown;
    terms->scopes = scopes_parse(list, &unknown);
    if (terms->scopes && !unknown.ptr) {
        return NULL;
    }
    return arena_printf(
               arena,
               "unknown scope \"%.*s\"; give one or more of these, with spaces between: %.*s",
               STR_FMT(unknown), STR_FMT(scopes_text(arena, SCOPES_ALL)))
        .ptr;
}

static const char *choose_resource(struct db *db, struct str url, struct grant_terms *terms)
{
    if (url.ptr) {
        terms->resource = resource_canonical(db->arena, url);
        return terms->resource.ptr ? NULL
                                   : "the resource must be the endpoint's URL, such as "
                                     "https://mcp.example.com/mcp, with no user, query or fragment";
    }
    terms->resource = db_get_text(db_select(db, "SELECT default_resource FROM settings"), 0, 0);
    return terms->resource.ptr ? NULL
                               : "nginx has not told the engine its URL yet: start nginx and "
                                 "`ngx-mcp serve`, or give --resource URL";
}

static void choose_all_workspaces(struct db *db, struct grant_terms *terms)
{
    struct db_rows rows =
        db_query(db, "SELECT workspace_id FROM members WHERE user_id = $1", db_uuid(terms->user));
    struct uuid *ids = arena_calloc(db->arena, (size_t)rows.count, sizeof *ids);
    for (int row = 0; row < rows.count; row++) {
        ids[terms->workspace_count++] = db_get_uuid(rows, row, 0);
    }
    terms->workspaces = ids;
}

static const char *choose_workspaces(struct db *db, const struct token_request *request,
                                     struct grant_terms *terms)
{
    if (!request->workspaces) {
        choose_all_workspaces(db, terms);
        return NULL;
    }
    struct uuid *ids = arena_calloc(db->arena, request->workspaces->count, sizeof *ids);
    JSON_EACH (name, request->workspaces) {
        struct workspace_name workspace;
        const char *problem = workspace_find(db, json_text(name), &workspace);
        problem = problem ? problem : member_check(db, &workspace, &request->user);
        if (problem) {
            return problem;
        }
        ids[terms->workspace_count++] = workspace.id;
    }
    terms->workspaces = ids;
    return NULL;
}

const char *token_create(struct db *db, const struct token_request *request, struct json **record)
{
    struct grant_terms terms = {.user = request->user.id, .lifetime_s = request->lifetime_s};
    const char *problem = choose_scopes(db->arena, request->scope, &terms);
    problem = problem ? problem : choose_workspaces(db, request, &terms);
    problem = problem ? problem : choose_resource(db, request->resource, &terms);
    if (problem) {
        return problem;
    }
    struct uuid grant = grant_create(db, &terms);
    if (uuid_is_nil(grant)) {
        return arena_printf(db->arena, "%.*s is disabled", STR_FMT(request->user.email)).ptr;
    }
    struct str token = grant_issue_token(db, grant, terms.lifetime_s);
    *record = json_first(find_tokens(db, UUID_NIL, grant, true));
    if (*record) {
        json_put_text(db->arena, *record, "token", token);
    }
    return NULL;
}
