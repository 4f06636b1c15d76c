/* Apps as OAuth clients. */
#pragma once

#include "web/web.h"

struct app {
    struct uuid id;
    struct str client_id;
    struct str name;          /* its own claim */
    struct str redirect_uris; /* space-separated */
    struct str secret_digest; /* absent for a public client */
};

/* False if there is none. Otherwise the call's line in the log names it. */
bool app_find(struct web_call *call, struct str client_id, struct app *app);
void app_name_in_log(struct web_call *call, struct str client_id);
/* By HTTP Basic or the form. If it returns false it has answered. */
bool app_authenticate(struct web_call *call, struct app *app);
/* From now on the registration is kept for good. */
void app_mark_used(struct db *db, struct uuid app);
