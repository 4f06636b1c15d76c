#pragma once

#include "base/config.h"

/* Runs the engine until SIGTERM or SIGINT. Returns the exit status. */
int serve(const struct config *config);
