/* The ways in which a handler answers. */
#pragma once

#include "base/json.h"
#include "web/template.h"
#include "web/web.h"

/* Renders the template inside the layout. It adds `title`, `prefix` and `host` to the data. */
void reply_page(struct web_call *call, unsigned status, const char *title, const char *template,
                struct json *data);
/* The same, where the template is the partial named "content". */
void reply_parts(struct web_call *call, unsigned status, const char *title,
                 const struct template_partial *partials, struct json *data);
/* `data` may be NULL, or hold `advice`, and `return_url` with `return_to`. */
void reply_error_page(struct web_call *call, unsigned status, const char *message,
                      struct json *data);
void reply_json(struct web_call *call, unsigned status, const struct json *body);
/* Always a 303: a 307 would post the form again, to the app. */
void reply_redirect(struct web_call *call, struct str url);

/*
 * Logs the refusal and answers as the route's kind asks: an error page, or OAuth's JSON with this
 * code. The message is our own text. Returns false, so that a check can end with it.
 */
bool reply_refuse(struct web_call *call, unsigned status, const char *code, const char *message);
/* The same for a page, with a sentence on what the person can do. */
bool reply_refuse_with_advice(struct web_call *call, unsigned status, const char *message,
                              const char *advice);
/* Sets the outcome that is logged, for a handler that words its own refusal. */
void reply_log_refusal(struct web_call *call, const char *reason);
void reply_retry_after(struct web_call *call, int64_t seconds);

/* The handler of every site's route to STYLESHEET_PATH. */
#define STYLESHEET_PATH "style.css"
void reply_stylesheet(struct web_call *call);

/* For the router. */
void reply_unavailable(struct web_call *call, const char *reason);
void reply_preflight(struct web_call *call, struct str methods);
void reply_add_common_headers(struct web_call *call);
