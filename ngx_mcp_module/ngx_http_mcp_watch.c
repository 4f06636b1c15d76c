/*
 * Keeps track of which sites are public, whether or not anyone reads them. So a
 * public site needs no look-up, and is known to be public when an outage
 * begins. The engine notes that it has said so, and reports the closing of such
 * a site as done only when this nginx has heard of it, or has forgotten.
 */

#include "ngx_http_mcp.h"


/* In ms. engine/site/reader_note.sql counts on the first. */
#define NGX_HTTP_MCP_REMEMBER  (24 * 3600 * 1000)
#define NGX_HTTP_MCP_ASK_AGAIN (10 * 60 * 1000)


static void ngx_http_mcp_watch_ask(ngx_http_mcp_site_t *site);


static void
ngx_http_mcp_watch_handler(ngx_http_mcp_call_t *call, struct wire_frame *frame)
{
    ngx_flag_t                  is_public;
    ngx_http_mcp_site_t        *site = call->data;
    ngx_http_mcp_site_memory_t *memory = site->memory->data;

    ngx_http_mcp_link_finish(site->pages->link, call);

    site->cut_off = (frame == NULL || frame->type != WIRE_PRINCIPAL
                     || frame->principal.verdict == WIRE_TOKEN_UNCHECKED);

    if (frame == NULL || site->cut_off) {
        return;
    }

    is_public = str_is(frame->principal.scope, WIRE_SITE_PUBLIC);

    memory->workspace = frame->principal.workspace;

    if (!is_public || !site->overtaken) {
        memory->public_until =
            is_public ? site->asked_at + NGX_HTTP_MCP_REMEMBER : 0;
    }

    if (site->overtaken) {
        ngx_http_mcp_watch_ask(site);
        return;
    }

    /* nothing announces a new workspace */
    site->settled = (frame->principal.verdict != WIRE_TOKEN_BARRED);
    site->open = is_public;
}


static void
ngx_http_mcp_watch_ask(ngx_http_mcp_site_t *site)
{
    struct wire_frame frame = { .type = WIRE_READER };

    if (site->call.id || site->pages->link->handing_over) {
        return;
    }

    frame.reader.workspace = ngx_http_mcp_str(site->workspace);

    site->overtaken = 0;
    site->asked_at = ngx_http_mcp_clock();
    site->call.handler = ngx_http_mcp_watch_handler;
    site->call.data = site;

    (void) ngx_http_mcp_link_call(site->pages->link, &site->call, &frame);
}


static ngx_flag_t
ngx_http_mcp_watch_revokes(struct wire_lease *lease, struct uuid workspace)
{
    size_t      i;
    struct uuid subject;

    for (i = 0; i < lease->subjects.len; i += sizeof(subject)) {
        ngx_memcpy(&subject, lease->subjects.ptr + i, sizeof(subject));

        /* until the first answer, any subject could be the workspace */

        if (uuid_eq(subject, workspace) || uuid_is_nil(subject)
            || uuid_is_nil(workspace))
        {
            return 1;
        }
    }

    return 0;
}


void
ngx_http_mcp_sites_take_lease(ngx_http_mcp_link_t *link,
                              struct wire_lease   *lease)
{
    ngx_uint_t                  i;
    ngx_flag_t                  revoked, afresh;
    ngx_http_mcp_site_t        *site;
    ngx_http_mcp_site_memory_t *memory;

    afresh =
        lease->epoch != link->lease.epoch || lease->since > link->lease.counter;

    for (i = 0; i < link->sites.nelts; i++) {
        site = ((ngx_http_mcp_site_t **) link->sites.elts)[i];
        memory = site->memory->data;

        revoked = ngx_http_mcp_watch_revokes(lease, memory->workspace);

        if (revoked) {
            memory->public_until = 0;
        }

        if (revoked || afresh) {
            site->overtaken = 1;
            site->settled = 0;
            site->open = 0;
        }

        /* another worker may have heard of the same revocation later */

        if (!site->settled || site->cut_off
            || site->open != (memory->public_until != 0)
            || ngx_http_mcp_clock() >= site->asked_at + NGX_HTTP_MCP_ASK_AGAIN
            || ngx_http_mcp_clock() >= lease->until_ms)
        {
            ngx_http_mcp_watch_ask(site);
        }
    }
}
