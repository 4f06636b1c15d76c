/* Authorization codes. */
#pragma once

#include "oauth/authorize.h"
#include "oauth/token.h"

struct str code_issue(struct db *db, const struct authorization *request,
                      const struct grant_terms *terms);
token_exchange code_exchange;
/* Also logs the codes and tokens that an app was given and never used. */
void code_sweep(struct db *db);
