/* The forms that a tool's answer takes. */
#include "gate/tool.h"

struct json *call_return_json(struct call *call)
{
    call->text = STR_NONE;
    return call->json = json_new(call->arena, JSON_OBJECT);
}

void call_mark_untrusted(struct call *call)
{
    json_put_text(call->arena, call->json, "content_trust", STR("untrusted"));
    json_put_text(call->arena, call->json, "notice", STR(UNTRUSTED_NOTICE));
}

struct json *call_return_untrusted_json(struct call *call)
{
    call_return_json(call);
    call_mark_untrusted(call);
    return call->json;
}

void call_return_untrusted_text(struct call *call, struct str preface, struct str content)
{
    const struct str opening = STR(UNTRUSTED_NOTICE "\n" UNTRUSTED_BEGIN "\n");
    const struct str closing = STR("\n" UNTRUSTED_END);
    struct buf text = {.arena = call->arena};
    buf_reserve(&text, preface.len + opening.len + content.len + closing.len);
    buf_add(&text, preface);
    buf_add(&text, opening);
    buf_add(&text, content);
    buf_add(&text, closing);
    call->text = buf_str(&text);
    call->json = NULL;
}

struct json *call_refuse(struct call *call, const char *error, const char *message, ...)
{
    struct buf text = {.arena = call->arena};
    va_list arguments;
    va_start(arguments, message);
    buf_vprintf(&text, message, arguments);
    va_end(arguments);

    struct json *refusal = call_return_json(call);
    json_put_text(call->arena, refusal, "error", str_from(error));
    json_put_text(call->arena, refusal, "message", buf_str(&text));
    call->refusal = error;
    return refusal;
}

bool call_gave_up(struct call *call)
{
    if (*call->cancelled && !call->refusal) {
        call_refuse(call, "cancelled", "The client went away. Nothing was changed.");
    }
    return call->refusal != NULL;
}
