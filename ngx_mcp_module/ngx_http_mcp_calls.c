/*
 * The open calls of a link. An id is a slot and that slot's generation, so a
 * late answer to a cancelled call never reaches the slot's next user.
 */

#include "ngx_http_mcp_link.h"


#define NGX_HTTP_MCP_MIN_CALLS 256
#define NGX_HTTP_MCP_MAX_CALLS (256 * 1024)
#define NGX_HTTP_MCP_MAX_QUEUE ((size_t) 64 * 1024 * 1024)


static ngx_int_t
ngx_http_mcp_calls_grow(ngx_http_mcp_calls_t *calls)
{
    uint32_t             i, size;
    ngx_http_mcp_slot_t *slots;

    size = calls->size ? calls->size * 2 : NGX_HTTP_MCP_MIN_CALLS;

    if (size > NGX_HTTP_MCP_MAX_CALLS) {
        return NGX_ERROR;
    }

    slots = realloc(calls->slots, size * sizeof(ngx_http_mcp_slot_t));
    if (slots == NULL) {
        return NGX_ERROR;
    }

    for (i = calls->size; i < size; i++) {
        slots[i] = (ngx_http_mcp_slot_t){ .next_free = i + 1 };
    }

    calls->slots = slots;
    calls->size = size;

    return NGX_OK;
}


static ngx_int_t
ngx_http_mcp_calls_add(ngx_http_mcp_calls_t *calls, ngx_http_mcp_call_t *call)
{
    ngx_http_mcp_slot_t *slot;

    if (calls->first_free == calls->size
        && ngx_http_mcp_calls_grow(calls) != NGX_OK)
    {
        return NGX_ERROR;
    }

    slot = &calls->slots[calls->first_free];
    slot->call = call;

    /* generations start at 1, so no id is 0 */
    slot->generation = slot->generation % NGX_MAX_UINT32_VALUE + 1;

    call->id = (uint64_t) slot->generation << 32 | calls->first_free;

    calls->first_free = slot->next_free;
    calls->open++;

    return NGX_OK;
}


ngx_http_mcp_call_t *
ngx_http_mcp_calls_find(ngx_http_mcp_calls_t *calls, uint64_t id)
{
    uint32_t i = (uint32_t) id;

    if (i >= calls->size || calls->slots[i].generation != id >> 32) {
        return NULL;
    }

    return calls->slots[i].call;
}


static void
ngx_http_mcp_calls_remove(ngx_http_mcp_calls_t *calls,
                          ngx_http_mcp_call_t  *call)
{
    uint32_t i = (uint32_t) call->id;

    calls->slots[i].call = NULL;
    calls->slots[i].next_free = calls->first_free;
    calls->first_free = i;
    calls->open--;

    call->id = 0;
}


/* A handler may remove other calls, but must add none. */
void
ngx_http_mcp_calls_fail(ngx_http_mcp_calls_t *calls)
{
    uint32_t             i;
    ngx_http_mcp_call_t *call;

    for (i = 0; i < calls->size; i++) {
        call = calls->slots[i].call;

        if (call && call->kept) {
            call->kept = 0;

        } else if (call) {
            ngx_http_mcp_calls_remove(calls, call);
            call->handler(call, NULL);
        }
    }
}


static ngx_http_mcp_buffer_t *
ngx_http_mcp_call_buffer(ngx_http_mcp_link_t *link, ngx_http_mcp_call_t *call)
{
    return call->kept ? &link->kept : &link->out;
}


static u_char *
ngx_http_mcp_call_queue(ngx_http_mcp_link_t *link, ngx_http_mcp_call_t *call,
                        struct wire_frame *frame)
{
    return call->kept ? ngx_http_mcp_buffer_add(&link->kept, frame)
                      : ngx_http_mcp_link_queue(link, frame);
}


u_char *
ngx_http_mcp_link_call(ngx_http_mcp_link_t *link, ngx_http_mcp_call_t *call,
                       struct wire_frame *frame)
{
    u_char *end;

    /* waiting for a frozen engine would use up the site's connections */

    if (ngx_http_mcp_link_open(link) != NGX_OK || link->silent) {
        return NULL;
    }

    call->kept = link->handing_over;

    if (call->kept
        && ngx_current_msec - link->kept_since > NGX_HTTP_MCP_SILENCE) {
        ngx_http_mcp_link_complain(link, "is slow to stop", 0);
        return NULL;
    }

    if (ngx_http_mcp_buffer_len(ngx_http_mcp_call_buffer(link, call))
            > NGX_HTTP_MCP_MAX_QUEUE
        || ngx_http_mcp_calls_add(&link->calls, call) != NGX_OK)
    {
        ngx_http_mcp_link_complain(link, "is overloaded", 0);
        return NULL;
    }

    /* while a call is open, the link's timer keeps a quitting worker alive */
    link->connection->read->cancelable = 0;

    frame->id = call->id;

    end = ngx_http_mcp_call_queue(link, call, frame);
    if (end == NULL) {
        ngx_http_mcp_link_finish(link, call);
    }

    return end;
}


void
ngx_http_mcp_link_retract(ngx_http_mcp_link_t *link, ngx_http_mcp_call_t *call,
                          struct wire_frame *frame)
{
    ngx_http_mcp_call_buffer(link, call)->last -= wire_size(frame);

    ngx_http_mcp_link_finish(link, call);
}


void
ngx_http_mcp_link_finish(ngx_http_mcp_link_t *link, ngx_http_mcp_call_t *call)
{
    if (call->id == 0) {
        return;
    }

    ngx_http_mcp_calls_remove(&link->calls, call);

    if (link->connection) {
        link->connection->read->cancelable = (link->calls.open == 0);
    }
}


void
ngx_http_mcp_link_cancel(ngx_http_mcp_link_t *link, ngx_http_mcp_call_t *call)
{
    if (call->id && link->connection) {
        struct wire_frame frame = { .type = WIRE_CANCEL, .id = call->id };

        /* if this fails, the engine's answer is ignored all the same */
        (void) ngx_http_mcp_call_queue(link, call, &frame);
    }

    ngx_http_mcp_link_finish(link, call);
}
