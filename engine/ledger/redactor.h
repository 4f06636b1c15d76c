/* The state that the steps of redaction share. Private to this folder. */
#pragma once

#include "ledger/redact.h"

struct redactor {
    struct arena *arena;
    struct str secret_fields;
    bool collects;
    struct buf secrets; /* of struct str; first those of members, then those found in strings */
    size_t member_secrets;
    size_t search_budget;
};

bool redactor_is_secret_key(const struct redactor *redactor, struct str key);
/* Both remember what is being hidden, so that its echoes can be hidden too. */
void redactor_collect(struct redactor *redactor, const struct json *hidden);
void redactor_collect_text(struct redactor *redactor, struct str hidden);

/* Hides secret members of any JSON in the text. Returns the same string if there are none. */
struct str redact_embedded(struct redactor *redactor, struct str text);
