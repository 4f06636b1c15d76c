/*
 * The latest results of look-ups. One is used only after Postgres, asked in this very call, has
 * said that its version is still current; it saves fetching, redacting and escaping the text again.
 * For the loop.
 */
#pragma once

#include "ledger/ledger.h"

struct memo {
    struct str version; /* absent if nothing is remembered */
    struct str written_text;
    struct ledger_quote quote;
    struct ledger_receipt receipt;
};

struct str memo_key(struct arena *arena, const void *statement, const struct db_value *values,
                    size_t count);
/* It lasts as long as the arena. */
struct memo memo_find(struct arena *arena, struct str key);
void memo_keep(struct str key, const struct memo *memo);
