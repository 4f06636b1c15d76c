/* Spares the socket a long part that many answers have in common, such as a list of tools. */
#include "link/link.h"

#define SHORTEST_PART 2048

void parts_leave_out(struct link_request *request)
{
    struct str part = request->common_part;
    if (part.len < SHORTEST_PART || part.len > WIRE_MAX_PART) {
        return;
    }
    /* The bytes themselves are compared, so no caller can get another's part. */
    uint8_t slot = part.len % WIRE_PARTS;
    struct buf *kept = &request->link->parts[slot];
    if (!str_eq(buf_str(kept), part)) {
        kept->len = 0;
        buf_add(kept, part);
        link_send(request->link, &(struct wire_frame){WIRE_PART, .part = {slot, part}});
    }
    struct wire_response *response = &request->response;
    size_t at = (size_t)(part.ptr - response->body.ptr);
    response->has_part = true;
    response->slot = slot;
    response->after_part = str_skip(response->body, at + part.len);
    response->body.len = at;
}

void parts_free(struct link *link)
{
    for (size_t slot = 0; slot < WIRE_PARTS; slot++) {
        buf_free(&link->parts[slot]);
    }
}
