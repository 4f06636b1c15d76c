/* The token endpoint. */
#pragma once

#include "base/json.h"
#include "web/web.h"

void token_request(struct web_call *call);
/* The names of the grant types that it takes, as an array. */
struct json *token_grant_types(struct arena *arena);
/* How a grant type answers when all is well. Call it inside a transaction. */
void token_issue(struct web_call *call, struct uuid grant, uint32_t scopes);
