/*
 * When a request makes us fetch a document. Each returns true if the app as stored will do;
 * otherwise it has answered, or the route's handler runs again after the fetch.
 */
#pragma once

#include "oauth/app.h"

/* The app may be one that is not stored yet. Only someone who is signed in causes a fetch. */
bool document_ensure_for_consent(struct web_call *call, const struct app *app);
bool document_ensure_for_keys(struct web_call *call, const struct app *app);
