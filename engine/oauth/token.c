#include "oauth/token.h"

#include "accounts/scope.h"
#include "oauth/code.h"
#include "web/reply.h"

static const struct {
    const char *name;
    void (*exchange)(struct web_call *call, const struct app *app);
} grant_types[] = {
    {"authorization_code", code_exchange},
};

struct json *token_grant_types(struct arena *arena)
{
    struct json *names = json_new(arena, JSON_ARRAY);
    for (size_t i = 0; i < COUNT_OF(grant_types); i++) {
        json_push(names, json_string(arena, str_from(grant_types[i].name)));
    }
    return names;
}

void token_issue(struct web_call *call, struct uuid grant, uint32_t scopes)
{
    struct arena *arena = call->arena;
    struct json *body = json_new(arena, JSON_OBJECT);
    json_put_text(arena, body, "access_token",
                  grant_issue_token(call->db, grant, ACCESS_TOKEN_SECONDS));
    json_put_text(arena, body, "token_type", STR("Bearer"));
    json_put_int(arena, body, "expires_in", ACCESS_TOKEN_SECONDS);
    json_put_text(arena, body, "scope", scopes_text(arena, scopes));
    reply_json(call, 200, body);
    call->outcome = arena_printf(arena, "issued grant=%.*s", STR_FMT(uuid_to_text(arena, grant)));
}

void token_request(struct web_call *call)
{
    struct app app;
    struct str type = form_get(&call->form, "grant_type");
    if (!type.ptr) {
        reply_refuse(call, 400, "invalid_request", "grant_type is missing.");
        return;
    }
    if (!app_authenticate(call, &app)) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(grant_types); i++) {
        if (str_is(type, grant_types[i].name)) {
            grant_types[i].exchange(call, &app);
            return;
        }
    }
    reply_refuse(call, 400, "unsupported_grant_type",
                 "This server does not offer that grant_type.");
}
