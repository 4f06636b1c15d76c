#include "check.h"
#include "link/revoked.h"

static struct str encode(const struct wire_frame *frame)
{
    char *bytes = arena_alloc(arena, wire_size(frame));
    wire_encode(frame, bytes);
    return (struct str){bytes, wire_size(frame)};
}

static struct str sample_request(void)
{
    return encode(&(struct wire_frame){WIRE_REQUEST, 7,
                                       .request = {.endpoint = 3,
                                                   .authority = {.scopes = 5, .audit_mode = true},
                                                   .headers = {1, {{STR("accept"), STR("*/*")}}},
                                                   .body = STR("{\0}")}});
}

TEST(a_frame_reads_back_once_it_is_whole)
{
    struct str bytes = sample_request();
    struct wire_frame frame;
    size_t size;
    for (size_t len = 0; len < bytes.len; len++) {
        assert_int_equal(wire_decode(bytes.ptr, len, &frame, &size), WIRE_INCOMPLETE);
        assert_in_range(size, len + 1, bytes.len);
    }
    assert_int_equal(wire_decode(bytes.ptr, bytes.len, &frame, &size), WIRE_OK);
    assert_int_equal(frame.id, 7);
    assert_true(frame.request.authority.audit_mode);
    assert_str(frame.request.headers.items[0].value, "*/*");
    assert_true(str_eq(frame.request.body, STR("{\0}")));
}

TEST(a_damaged_frame_is_refused_or_stays_in_bounds)
{
    int refused = 0;
    for (int i = 0; i < 20000; i++) {
        struct str bytes = sample_request();
        ((char *)bytes.ptr)[random_below(bytes.len)] = (char)random_below(256);
        struct wire_frame frame;
        size_t size;
        if (wire_decode(bytes.ptr, bytes.len, &frame, &size) == WIRE_OK) {
            assert_int_equal(encode(&frame).len, size);
        } else {
            refused++;
        }
    }
    assert_true(refused > 0);
}

static struct uuid subject(uint8_t number)
{
    return (struct uuid){.bytes[15] = number};
}

static void revoke_subject(struct revoked *table, uint64_t epoch, uint64_t number, struct uuid id)
{
    revoked_apply(
        table, &(struct wire_lease){epoch, number - 1, number, 0, {(char *)&id, sizeof id}, false});
}

TEST(a_revocation_voids_older_answers_about_its_subject_alone)
{
    struct revoked *table = ARENA_NEW(arena, struct revoked);
    revoked_apply(table, &(struct wire_lease){.epoch = 1, .since = 10, .counter = 10});
    revoke_subject(table, 1, 11, subject(1));
    assert_false(revoked_spares(table, 1, 10, subject(1)));
    assert_true(revoked_spares(table, 1, 11, subject(1)));
    assert_true(revoked_spares(table, 1, 10, subject(2)));

    /* A worker that lags behind changes nothing. */
    revoked_apply(table, &(struct wire_lease){.epoch = 1, .since = 10, .counter = 10});
    assert_false(revoked_spares(table, 1, 10, subject(1)));
}

TEST(a_gap_a_new_epoch_or_the_nil_subject_voids_everything)
{
    struct revoked *table = ARENA_NEW(arena, struct revoked);
    revoke_subject(table, 1, 1, subject(1));
    revoke_subject(table, 1, 3, subject(1));
    assert_false(revoked_spares(table, 1, 2, subject(2)));
    revoke_subject(table, 1, 4, UUID_NIL);
    assert_false(revoked_spares(table, 1, 3, subject(2)));
    revoke_subject(table, 2, 4, subject(1));
    assert_false(revoked_spares(table, 1, 4, subject(2)));
}

RUN(CASE(a_frame_reads_back_once_it_is_whole), CASE(a_damaged_frame_is_refused_or_stays_in_bounds),
    CASE(a_revocation_voids_older_answers_about_its_subject_alone),
    CASE(a_gap_a_new_epoch_or_the_nil_subject_voids_everything))
