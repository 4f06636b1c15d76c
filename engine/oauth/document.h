/* Client ID metadata documents: an app whose id is an https URL describes itself there. */
#pragma once

#include "oauth/copy.h"

#define DOCUMENT_MAX_BYTES ((size_t)32 << 10)

/* Whether a client id has the form that a document's URL must have. */
bool document_is_url(struct arena *arena, struct str client_id);

/* The rest return NULL, or why nothing was done. */

/* Blocks: not for the loop, nor a page's main lane. Adds the app, or brings it up to date. */
const char *document_fetch(struct db *db, const struct outbound_config *config, struct copy *copy);

/* Inside a transaction: adds or changes the app as this text describes it, and pins it. */
const char *document_pin(struct db *db, struct str client_id, struct str text, struct uuid *id);
