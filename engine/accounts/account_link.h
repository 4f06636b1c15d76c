/* Single-use links with which a person chooses a password. See user.h for how operations report. */
#pragma once

#include "accounts/user.h"

/* Below the console's prefix. The link's query is "?code=...". */
#define ACCOUNT_LINK_PATH "welcome"

/*
 * An invitation, good for 7 days, for someone who has no password; otherwise a reset, good for one.
 * It voids their earlier link. `console_url` ends in a slash, or is absent for the one that nginx
 * announced. *record is {email, url, expires_at}.
 */
const char *account_link_create(struct db *db, const struct user *user, struct str console_url,
                                struct json **record);
/* Whose link it is. It uses nothing up, and also works outside a transaction. */
const char *account_link_find(struct db *db, struct str code, struct user *user);
/* Sets the password and uses the link up. A second factor stays. Begin with db_begin(). */
const char *account_link_redeem(struct db *db, struct str code, struct str password,
                                struct user *user);
