/* Which apps connect freely, and which wait for an administrator. */
#pragma once

#include "oauth/app.h"

/* From the settings. The lists are space-separated. */
struct approval_rules {
    bool approves_by_rule; /* otherwise what is pending stays so until an administrator acts */
    bool is_closed;
    bool takes_documents;
    struct str trusted_hosts;
    struct str editor_schemes;
    struct str document_domains;
};

struct approval_rules approval_load_rules(struct db *db);
/* Whether the rules trust this address to receive this client's codes. */
bool approval_is_free(struct arena *arena, const struct approval_rules *rules, struct str client_id,
                      struct str redirect_uri);
/* Unless an administrator has decided, the app is approved just while all its addresses are free.
 */
void approval_review(struct db *db, const struct approval_rules *rules, struct app *app);
