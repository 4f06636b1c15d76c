/*
 * The consent form again, for a connection that exists: its tokens stay, and reach what the person
 * now ticks. A site mounts both handlers at RECONSENT_PATH as WEB_PERSON routes, and links to
 * RECONSENT_PATH "?connection=ID". Either answer leads back to the site's prefix.
 */
#pragma once

#include "web/web.h"

#define RECONSENT_PATH "reconsent"

void reconsent_ask(struct web_call *call);    /* GET */
void reconsent_submit(struct web_call *call); /* POST */
