/*
 * The latest results of look-ups. One is used only after Postgres, asked in this very call, has
 * said that its version is still current; it saves fetching, redacting and hashing the text again.
 * For the loop.
 */
#pragma once

#include "ledger/ledger.h"

struct memo {
    struct str version; /* absent if nothing is remembered */
    struct str text;
    struct ledger_receipt receipt;
};

struct str memo_key(struct arena *arena, const void *statement, const struct db_value *values,
                    size_t count);
/* A copy in the arena, as the original may be evicted while Postgres is asked. */
struct memo memo_find(struct arena *arena, struct str key);
void memo_keep(struct str key, const struct memo *memo);
