#include "console/console.h"

#include "console/routes.h"
#include "web/reply.h"
#include "web/sign_in.h"

/* A page with a label is in the navigation, in this order. */
static const struct web_route routes[] = {
    {"GET", STYLESHEET_PATH, WEB_STATIC, .handler = reply_stylesheet},
    {"POST", "sign-in", WEB_PAGE, .handler = sign_in_submit},
    {"POST", "sign-out", WEB_PAGE, .handler = sign_out_submit},

    {"GET", "workspaces", WEB_PERSON, workspaces_show, .label = "Workspaces"},

    {"GET", "members", WEB_OWNER, members_show, .label = "Members"},
    {"POST", "members/set", WEB_OWNER, members_set, .label = "Role saved.", .page = "members"},
    {"POST", "members/remove", WEB_OWNER, members_remove, .label = "Member removed.",
     .page = "members"},
};

static struct web_site site = {
    .name = "console", .routes = routes, .route_count = COUNT_OF(routes), .keeps_to_itself = true};

void console_start(struct uv_loop_s *loop, const struct config *config)
{
    web_start(&site, loop, config);
}

void console_serve(struct link_request *request)
{
    web_serve(&site, request);
}
