/* The device grant (RFC 8628). */
#pragma once

#include "oauth/token.h"

#define DEVICE_PAGE "device"
#define DEVICE_CONSENT "device-consent"

/* For the device. */
web_handler device_begin;
token_exchange device_exchange;

/* For the person: the form for the code, the consent page that it leads to, and that page's form.
 */
web_handler device_ask_code, device_check_code, device_decide;

void device_sweep(struct db *db);
