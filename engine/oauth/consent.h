/* The consent page, and what a person ticked on it. */
#pragma once

#include "accounts/grant.h"
#include "accounts/scope.h"
#include "web/web.h"

/* What any app may be granted. It is all offered, whatever the app asked for. */
#define CONSENT_SCOPES (SCOPE_USE | SCOPE_READ | SCOPE_WRITE)

struct consent_question {
    const char *action;  /* the route that takes the form */
    struct uuid request; /* comes back with the answer */
    struct str app_name;
    struct str redirect_uri;
    struct str resource;
};

struct consent_answer {
    struct uuid request;
    bool allowed;
    struct grant_terms terms; /* the person, the scopes and the workspaces */
};

void consent_ask(struct web_call *call, const struct consent_question *question);
/* If it returns false it has answered. */
bool consent_read(struct web_call *call, struct consent_answer *answer);
