#include "base/totp.h"
#include "check.h"

#define RFC_KEY STR("12345678901234567890")

/* RFC 6238, appendix B, of whose eight digits we use the last six. */
TEST(codes_are_those_of_the_rfc)
{
    assert_string_equal(totp_code(arena, RFC_KEY, 59 / TOTP_STEP_S).ptr, "287082");
    assert_string_equal(totp_code(arena, RFC_KEY, 1111111109 / TOTP_STEP_S).ptr, "081804");
    assert_string_equal(totp_code(arena, RFC_KEY, 1234567890 / TOTP_STEP_S).ptr, "005924");
    assert_string_equal(totp_code(arena, RFC_KEY, 20000000000 / TOTP_STEP_S).ptr, "353130");
}

TEST(a_code_is_good_for_one_step_either_way)
{
    int64_t step = 1234567890 / TOTP_STEP_S;
    for (int64_t drift = -3; drift <= 3; drift++) {
        assert_int_equal(totp_match(arena, RFC_KEY, STR("005924"), (step + drift) * TOTP_STEP_S),
                         drift * drift <= 1 ? step : 0);
    }
    assert_int_equal(totp_match(arena, RFC_KEY, STR("5924"), 1234567890), 0);
    assert_true(str_is(base32_encode(arena, RFC_KEY), "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"));
}

RUN(CASE(codes_are_those_of_the_rfc), CASE(a_code_is_good_for_one_step_either_way))
