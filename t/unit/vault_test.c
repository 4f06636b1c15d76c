#include "accounts/vault.h"
#include "check.h"

#include <stdio.h>
#include <unistd.h>

#define OLD_KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define NEW_KEY "F0F1F2F3F4F5F6F7F8F9FAFBFCFDFEFFE0E1E2E3E4E5E6E7E8E9EAEBECEDEEEF"

static const char *load(const char *text)
{
    char path[] = "/tmp/ngx-mcp-key-XXXXXX";
    int file = mkstemp(path);
    dprintf(file, "%s", text);
    close(file);
    const char *problem = vault_load(arena, path);
    unlink(path);
    return problem;
}

TEST(a_secret_opens_only_whole_and_in_its_context)
{
    assert_null(load(OLD_KEY "\n"));
    for (int round = 0; round < 200; round++) {
        struct str secret = random_text(random_below(30));
        struct str sealed = vault_seal(arena, STR("mine"), secret);
        assert_str(vault_open(arena, STR("mine"), sealed), arena_copy(arena, secret).ptr);
        assert_false(str_eq(sealed, vault_seal(arena, STR("mine"), secret)));
        assert_null(vault_open(arena, STR("yours"), sealed).ptr);
        assert_null(vault_open(arena, STR("mine"), str_head(sealed, random_below(sealed.len))).ptr);
        ((uint8_t *)sealed.ptr)[random_below(sealed.len)] ^= (uint8_t)(1 << random_below(8));
        assert_null(vault_open(arena, STR("mine"), sealed).ptr);
    }
}

TEST(a_new_first_key_seals_and_the_old_one_still_opens)
{
    assert_null(load(OLD_KEY));
    struct str older = vault_seal(arena, STR("c"), STR("older"));
    assert_null(load("\xef\xbb\xbf" NEW_KEY "\r\n\r\n" OLD_KEY "\r\n"));
    struct str newer = vault_seal(arena, STR("c"), STR("newer"));
    assert_str(vault_open(arena, STR("c"), older), "older");
    assert_null(load(NEW_KEY));
    assert_str(vault_open(arena, STR("c"), newer), "newer");
    assert_null(vault_open(arena, STR("c"), older).ptr);
}

TEST(a_digest_depends_on_key_purpose_and_data)
{
    assert_null(load(OLD_KEY));
    struct digest digest = vault_digest("ab", STR("c"));
    struct digest same = vault_digest("ab", STR("c"));
    struct digest shifted = vault_digest("a", STR("bc"));
    assert_null(load(NEW_KEY));
    struct digest rekeyed = vault_digest("ab", STR("c"));
    assert_memory_equal(&digest, &same, sizeof digest);
    assert_memory_not_equal(&digest, &shifted, sizeof digest);
    assert_memory_not_equal(&digest, &rekeyed, sizeof digest);
}

TEST(what_is_no_key_file_is_refused)
{
    const char *cases[] = {"",
                           "\n",
                           "00ff",
                           OLD_KEY "00",
                           OLD_KEY "\nsecret",
                           "zz0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_non_null(load(cases[i]));
    }
}

RUN(CASE(a_secret_opens_only_whole_and_in_its_context),
    CASE(a_new_first_key_seals_and_the_old_one_still_opens),
    CASE(a_digest_depends_on_key_purpose_and_data), CASE(what_is_no_key_file_is_refused))
