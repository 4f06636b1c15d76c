/*
 * The listening socket. Whoever can open it can claim any authority, so it is never open to others.
 */
#pragma once

#include "base/config.h"

/* Whether a service manager has passed this process a socket, as sd_listen_fds(3) describes. */
bool socket_is_inherited(void);

/* Both return NULL or what is wrong. Either way the caller closes *fd. */
const char *socket_adopt(int *fd);
const char *socket_make(const struct config *config, int *fd);
