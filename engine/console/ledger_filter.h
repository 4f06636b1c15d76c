/* What the ledger's page, its chart and its exports are asked for. */
#pragma once

#include "accounts/activity.h"
#include "web/web.h"

#define HOUR_US ((int64_t)3600 * 1000000)
#define DAY_US (24 * HOUR_US)

struct ledger_view {
    struct activity_filter filter; /* its times are whole hours */
    int64_t bar_us;
    int64_t counted_until_us;
};

/* Starts a transaction that sees one moment, and reads the calls in the order of their index. */
void ledger_begin(struct db *db);
/* If it returns false it has answered. */
bool ledger_read_view(struct web_call *call, struct ledger_view *view);
/* A call is named by its time in microseconds, "_" and its id. */
bool ledger_read_place(struct str text, int64_t *at_us, int64_t *id);

/* Adds `chart`, for ledger.html. */
void ledger_add_chart(struct web_call *call, const struct ledger_view *view, struct json *data);
