/* What a client can do with a token here, besides refreshing it. */
#pragma once

#include "web/web.h"

web_handler holder_revoke;     /* RFC 7009 */
web_handler holder_introspect; /* RFC 7662 */
web_handler holder_userinfo;
