/* Authorization codes. */
#pragma once

#include "accounts/grant.h"
#include "oauth/app.h"
#include "oauth/authorize.h"

struct str code_issue(struct db *db, const struct authorization *request,
                      const struct grant_terms *terms);
/* The authorization_code grant, for an app that has authenticated. */
void code_exchange(struct web_call *call, const struct app *app);
/* Also logs the codes and tokens that an app was given and never used. */
void code_sweep(struct db *db);
