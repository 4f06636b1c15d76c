/* The handlers that console.c's table names, by file. The router has checked who is asking. */
#pragma once

#include "web/web.h"

web_handler workspaces_show, members_show, members_set, members_remove;
