/* The link between nginx and the engine. The input is a frame without its length. */
#include "fuzz.h"
#include "link/revoked.h"

static struct str with_length(struct arena *arena, struct str content)
{
    struct buf frame = {.arena = arena};
    uint32_t length = (uint32_t)(sizeof length + content.len);
    BUF_PUSH(&frame, length);
    buf_add(&frame, content);
    return exact_copy(arena, buf_str(&frame));
}

static enum wire_status decode(struct str bytes, struct wire_frame *frame)
{
    size_t size;
    *frame = (struct wire_frame){0};
    enum wire_status status = wire_decode(bytes.ptr, bytes.len, frame, &size);
    assert(status != WIRE_OK || (size <= bytes.len && size == wire_size(frame)));
    assert(status != WIRE_INCOMPLETE || (size > bytes.len && size <= WIRE_MAX_FRAME));
    return status;
}

static struct str encode(struct arena *arena, const struct wire_frame *frame)
{
    char *bytes = arena_alloc(arena, wire_size(frame));
    wire_encode(frame, bytes);
    return (struct str){bytes, wire_size(frame)};
}

static void check_round_trip(struct arena *arena, struct str sent, const struct wire_frame *frame)
{
    struct str written = encode(arena, frame);
    assert(written.len == sent.len);
    for (size_t i = 0; i < sent.len; i++) {
        /* Any byte but 0 is read as true, which is written as 1. */
        assert(written.ptr[i] == sent.ptr[i] || (written.ptr[i] == 1 && sent.ptr[i]));
    }
    struct wire_frame again;
    assert(decode(written, &again) == WIRE_OK && str_eq(encode(arena, &again), written));

    struct str short_of_one = str_head(sent, sent.len - 1);
    assert(decode(exact_copy(arena, short_of_one), &again) == WIRE_INCOMPLETE);
    assert(decode(with_length(arena, str_skip(short_of_one, sizeof(uint32_t))), &again) ==
           WIRE_MALFORMED);
}

static void check_revocations(struct arena *arena, const struct wire_lease *lease)
{
    struct revoked *table = ARENA_NEW(arena, struct revoked);
    table->epoch = lease->epoch;
    table->counter = lease->since;
    revoked_apply(table, lease);
    for (size_t at = 0; at < lease->subjects.len && lease->since < lease->counter;
         at += sizeof(struct uuid)) {
        struct uuid subject;
        memcpy(&subject, lease->subjects.ptr + at, sizeof subject);
        assert(!revoked_spares(table, lease->epoch, lease->counter - 1, subject));
        assert(revoked_spares(table, lease->epoch, lease->counter, subject));
    }
}

void fuzz(struct arena *arena, struct str input)
{
    struct wire_frame frame;
    decode(input, &frame);

    struct str sent = with_length(arena, input);
    enum wire_status status = decode(sent, &frame);
    assert(status != WIRE_INCOMPLETE);
    if (status == WIRE_MALFORMED) {
        /* Few mutations end just where their frame does, so drop what was left over. */
        sent = with_length(arena, str_head(input, wire_size(&frame) - sizeof(uint32_t)));
        status = decode(sent, &frame);
    }
    if (status == WIRE_OK) {
        check_round_trip(arena, sent, &frame);
    }
    if (status == WIRE_OK && frame.type == WIRE_LEASE) {
        check_revocations(arena, &frame.lease);
    }
}
