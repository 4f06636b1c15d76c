/* The engine's INI file. */
#pragma once

#include "base/arena.h"

#define NGX_MCP_VERSION "0.1.0"
#define CONFIG_DEFAULT_PATH "/etc/ngx-mcp/ngx-mcp.conf"
#define CONFIG_DEFAULT_SOCKET "/run/ngx-mcp/engine.sock"

struct config {
    const char *path;
    const char *database_url;
    const char *socket;
    const char *socket_group; /* NULL keeps the engine's own group */
    const char *key_file;
    int workers; /* threads, each with its own connections, in each pool that runs tools */
};

/* Returns NULL, or a message with the file, the line and how to mend it. */
const char *config_load(struct arena *arena, const char *path, struct config *config);
/* The same for text that is, or will be, in that file. */
const char *config_parse(struct arena *arena, const char *path, struct str text,
                         struct config *config);
