#pragma once

#include <stddef.h>
#include <stdint.h>

/* The stretch of a text result that is the whole of a page's revision. All zero if there is none.
 */
struct ledger_quote {
    int64_t page;
    int64_t revision;
    size_t at;
    size_t len;
};
