/* The person's half of the device grant. */
#include "oauth/device.h"

#include "accounts/event.h"
#include "base/embed.h"
#include "oauth/consent.h"
#include "oauth/user_code.h"
#include "web/csrf.h"
#include "web/reply.h"
#include "web/throttle.h"

#define WINDOW_SECONDS (15 * 60)

EMBED(oauth_device_html, "engine/oauth/device.html");
EMBED(oauth_device_done_html, "engine/oauth/device_done.html");

/* A right code clears neither, since anyone can ask for one. */
static const struct throttle by_person = {"device person", 10, WINDOW_SECONDS};
static const struct throttle by_address = {"device address", 100, WINDOW_SECONDS};

static struct str typed_code(const struct web_call *call)
{
    return user_code_read(call->arena, form_get(&call->form, "user_code"));
}

static struct str return_here(const struct web_call *call)
{
    struct buf url = {.arena = call->arena};
    buf_puts(&url, DEVICE_PAGE);
    form_add_to_url(&url, "user_code", typed_code(call));
    return buf_str(&url);
}

static void show_form(struct web_call *call, unsigned status, const char *problem)
{
    struct json *data = json_new(call->arena, JSON_OBJECT);
    json_put_text(call->arena, data, "csrf", csrf_token(call));
    json_put_text(call->arena, data, "next", return_here(call));
    json_put_text(call->arena, data, "email", call->session.email);
    json_put_text(call->arena, data, "user_code", form_get(&call->form, "user_code"));
    json_put_text(call->arena, data, "problem", str_from(problem));
    reply_page(call, status, "Connect a device", oauth_device_html, data);
}

static void refuse_code(struct web_call *call, unsigned status, const char *problem)
{
    show_form(call, status, problem);
    reply_log_refusal(call, problem);
    event_refusal(call->db, &(struct event){"device.refused", .user = call->session.user,
                                            .detail = str_from(problem)});
}

/* A link only fills the field in. It looks nothing up, so it is no way round the throttle. */
void device_ask_code(struct web_call *call)
{
    show_form(call, 200, NULL);
}

/* By either key; the other is nil or absent. */
static bool lock_open_code(struct web_call *call, struct uuid id, struct str user_code,
                           struct consent_question *question)
{
    struct db_rows row = db_query(
        call->db,
        "SELECT id, app_id, resource, scope, user_code FROM device_codes WHERE (id = $1 OR "
        "user_code = $2) AND expires_at > now() AND user_id IS NULL AND NOT is_denied FOR UPDATE",
        db_uuid(id), db_text(user_code));
    *question = (struct consent_question){
        .request = db_get_uuid(row, 0, 0),
        .app = db_get_uuid(row, 0, 1),
        .resource = db_get_text(row, 0, 2),
        .asked = scopes_parse(db_get_text(row, 0, 3), NULL),
        .user_code = db_get_text(row, 0, 4),
    };
    return row.count;
}

void device_check_code(struct web_call *call)
{
    struct str person = uuid_to_text(call->arena, call->session.user);
    struct str network = throttle_network(call->request->http.address);
    int64_t wait_s = throttle_wait(call->db, &by_person, person);
    wait_s = wait_s ? wait_s : throttle_wait(call->db, &by_address, network);
    struct consent_question question;
    if (wait_s) {
        refuse_code(call, 429, "Too many wrong codes. Try again in 15 minutes.");
        reply_retry_after(call, wait_s);
    } else if (lock_open_code(call, UUID_NIL, typed_code(call), &question)) {
        consent_ask(call, &question, DEVICE_CONSENT, return_here(call));
    } else {
        throttle_count(call->db, &by_person, person);
        throttle_count(call->db, &by_address, network);
        refuse_code(call, 400, "That code is wrong, or has expired or been used.");
    }
}

static void store_answer(struct web_call *call, const struct consent_answer *answer)
{
    db_query(call->db,
             "UPDATE device_codes SET is_denied = $2, user_id = $3, scope = $4, workspace_ids = $5 "
             "WHERE id = $1",
             db_uuid(answer->request), db_bool(!answer->allowed), db_uuid(answer->terms.user),
             db_text(scopes_text(call->arena, answer->terms.scopes)),
             consent_pack_workspaces(&answer->terms));
    if (answer->allowed) {
        app_mark_used(call->db, answer->terms.app);
    }
    struct json *data = json_new(call->arena, JSON_OBJECT);
    json_put_bool(call->arena, data, "allowed", answer->allowed);
    reply_page(call, 200, answer->allowed ? "Device connected" : "Request denied",
               oauth_device_done_html, data);
}

void device_decide(struct web_call *call)
{
    struct consent_answer answer;
    struct consent_question question;
    if (!consent_read(call, &answer)) {
        return;
    }
    grant_begin(call->db);
    if (!lock_open_code(call, answer.request, STR_NONE, &question)) {
        reply_refuse(call, 400, NULL,
                     "This code has expired or has been answered already. Start again from the "
                     "device.");
    } else if (consent_accept(call, &question, &answer)) {
        store_answer(call, &answer);
    }
    db_commit(call->db);
}
