/* What `init` does as root. Both return false after saying why. */
#pragma once

#include "cli/command.h"

#define SYSTEM_USER "ngx-mcp"

/* Connects as the system user postgres, whom a local server trusts, and is root again after. */
bool system_user_connect_as_postgres(struct cli *cli, struct db *db);
/* Makes the engine's folders, and gives up root for good. */
bool system_user_become(struct cli *cli);
