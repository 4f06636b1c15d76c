/* Proof that a form came from one of our own pages, in this browser. */
#pragma once

#include "web/web.h"

/* The value of a form's `csrf` field. Ask once for each page: it may set a cookie. */
struct str csrf_token(struct web_call *call);
bool csrf_check(const struct web_call *call);
