/* Dynamic client registration (RFC 7591). */
#pragma once

#include "web/web.h"

void register_app(struct web_call *call);
