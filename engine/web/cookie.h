/* Cookies that each hold one random secret. */
#pragma once

#include "link/request.h"

/* Absent if the browser sent none, or something that we did not make. */
struct str cookie_get(const struct link_request *request, const char *name);
/* Sets a new secret and returns it. */
struct str cookie_issue(struct link_request *request, const char *name, int lifetime_s);
