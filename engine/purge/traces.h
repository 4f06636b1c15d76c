/*
 * What gives a purged text away elsewhere: its page's paths, and its telltale words, which are
 * those that look like keys and passwords or that the person named. Only their hashes are kept.
 */
#pragma once

#include "base/json.h"

/* Start with {.hashes.arena = arena}. */
struct traces {
    struct buf hashes; /* of uint64_t */
};

void traces_add_path(struct traces *traces, struct str path);
/* Leaves out the words that `spared`, which is sorted, has. */
void traces_add_words(struct traces *traces, struct str text, const struct traces *spared);
/*
 * Words that a person named, both whole and cut at punctuation. They match in any ASCII letter
 * case. Those of under 4 or over 128 bytes are left out; false if that is all of them.
 */
bool traces_add_named(struct traces *traces, struct str words);
/* Call it between adding and looking. */
void traces_sort(struct traces *traces);

/* Whether a `path` or `to` at any depth, even in JSON inside a string, is one of the paths. */
bool traces_name_page(struct arena *arena, const struct traces *traces, struct str json);
/* A copy with asterisks for the words, or nines for a number; absent if the text has none. JSON
 * stays valid. */
struct str traces_mask(struct arena *arena, const struct traces *traces, struct str text);
