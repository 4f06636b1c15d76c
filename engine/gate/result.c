/* The forms that a tool's answer takes. */
#include "gate/tool.h"

#define USUAL_TAIL_BYTES 256
#define OPENING STR(UNTRUSTED_NOTICE "\n" UNTRUSTED_BEGIN "\n")
#define CLOSING STR("\n" UNTRUSTED_END)

struct json *call_return_json(struct call *call)
{
    call->text = call->written_text = STR_NONE;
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
    struct buf text = {.arena = call->arena};
    buf_reserve(&text, preface.len + OPENING.len + content.len + CLOSING.len);
    buf_add(&text, preface);
    buf_add(&text, OPENING);
    buf_add(&text, content);
    buf_add(&text, CLOSING);
    call->text = buf_str(&text);
    call->json = NULL;
    call->quote = (struct ledger_quote){0};
}

void call_return_revision(struct call *call, struct str preface, struct str content, int64_t page,
                          int64_t revision)
{
    call_return_untrusted_text(call, preface, content);
    call->quote = (struct ledger_quote){page, revision, preface.len + OPENING.len, content.len};
}

void call_write_text(const struct call *call, struct buf *out)
{
    if (call->written_text.ptr) {
        /* With room for what follows it, so that it is not copied again. */
        buf_reserve(out, call->written_text.len + USUAL_TAIL_BYTES);
        buf_add(out, call->written_text);
    } else {
        json_write_string(out, call->text);
    }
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
