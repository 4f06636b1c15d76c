/* The account log, for an administrator. */
#include "accounts/event.h"
#include "base/embed.h"
#include "console/page.h"
#include "console/routes.h"

EMBED(console_events_html, "engine/console/events.html");

void events_show(struct web_call *call)
{
    struct event_filter filter = {
        .kind = str_trim(form_get(&call->form, "kind")),
        .email = form_get(&call->form, "person"),
        .app = page_id(call, "app"),
        .limit = PAGE_ROWS + 1,
    };
    if (!str_to_int(page_text(call, "after"), &filter.before)) {
        filter.before = 0;
    }
    struct json *data = page_data(call);
    page_cut(call, data, event_list(call->db, &filter), "id");
    page_show(call, "Account log", console_events_html, data);
}
