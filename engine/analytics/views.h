/* Takes page views from nginx, and stores them in blocks (see sql/026_analytics.sql). */
#pragma once

#include "jobs/jobs.h"
#include "link/wire.h"

#define VISIT_IDLE_S 1800
#define PAGE_NUMBER_BITS 18
#define MAX_PAGE_NUMBER ((1 << PAGE_NUMBER_BITS) - 2)

/* For the loop. Nothing runs until the first views come. */
void views_start(struct uv_loop_s *loop, const char *database_url);
void views_take(const struct wire_views *views);
/* What has been taken is still stored. */
void views_stop(void);

/* Names a batch. A sender begins a workspace's next batch only when it is done with the last. */
struct views_receipt {
    struct uuid sender;
    int64_t batch;
};

/*
 * In one transaction. A batch may come again, and longer: what was stored of it is skipped. Views
 * of a workspace that does not exist are dropped.
 */
void views_store(struct db *db, const struct wire_views *views, struct views_receipt receipt);
/* One spelling for a page: without "index.html", ".html" or a closing slash. */
struct str views_page_path(struct str path);

/* Deletes what is older than the setting analytics_days. */
extern const struct job_kind views_retention_job;
