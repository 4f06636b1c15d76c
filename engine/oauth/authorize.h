/* The authorization endpoint, from the app's request to the redirect that answers it. */
#pragma once

#include "web/web.h"

#define AUTHORIZE_CONSENT "consent"

struct authorization {
    struct uuid app;
    struct str redirect_uri;
    bool redirect_uri_given;
    struct str state;
    struct str code_challenge;
    struct str resource;
};

/* Checks the request, then asks the person to sign in or to consent. */
void authorize_begin(struct web_call *call);
/* Takes the consent form. */
void authorize_decide(struct web_call *call);
void authorize_sweep(struct db *db);
