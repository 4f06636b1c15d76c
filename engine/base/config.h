/* The engine's INI file. */
#pragma once

#include "base/arena.h"

#define NGX_MCP_VERSION "0.1.0"
#define CONFIG_DEFAULT_PATH "/etc/ngx-mcp/ngx-mcp.conf"
#define CONFIG_DEFAULT_SOCKET "/run/ngx-mcp/engine.sock"

/* Why the engine sends a request. What is allowed for one purpose is not for another. */
enum outbound_purpose {
    OUTBOUND_CLIENT_DOCUMENTS,
    OUTBOUND_CLIENT_KEYS,
    OUTBOUND_PURPOSE_COUNT,
};

struct outbound_config {
    const char *ca_bundle; /* NULL for the system's */
    const char *proxy;     /* may be NULL */
    /* Beside public addresses: names and ranges, space-separated and in lower case. */
    struct str allowed[OUTBOUND_PURPOSE_COUNT];
};

struct config {
    const char *path;
    const char *database_url;
    const char *socket;
    const char *socket_group; /* NULL keeps the engine's own group */
    const char *key_file;
    int workers; /* threads, each with its own connections, in each pool that runs tools */
    struct outbound_config outbound;
};

/* Returns NULL, or a message with the file, the line and how to mend it. */
const char *config_load(struct arena *arena, const char *path, struct config *config);
/* The same for text that is, or will be, in that file. */
const char *config_parse(struct arena *arena, const char *path, struct str text,
                         struct config *config);
