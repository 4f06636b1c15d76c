/* The second half of signing in, for someone with a second factor. Private to sign_in.c. */
#pragma once

#include "web/web.h"

/* For a browser that has given the right password: asks for a code, and signs nobody in. */
void sign_in_code_ask(struct web_call *call, struct uuid user, struct str password_hash);
/* True if the browser is now signed in as *user. Otherwise it has answered. */
bool sign_in_code_take(struct web_call *call, struct uuid *user);
