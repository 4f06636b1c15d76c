/* The refresh_token grant. */
#pragma once

#include "oauth/token.h"

token_exchange refresh_exchange;
