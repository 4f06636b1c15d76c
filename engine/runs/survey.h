/* What an analysis has learnt of a workspace's pages, and the findings that follow from it. */
#pragma once

#include "base/json.h"
#include "db/db.h"
#include "gate/names.h"
#include "pages/path.h"
#include "runs/anchors.h"
#include "runs/sketch.h"

enum finding_kind {
    BROKEN_LINK,
    BROKEN_ANCHOR,
    FAILED_SEARCH,
    NEAR_DUPLICATE,
    ORPHAN,
    STALE,
    FINDING_KINDS,
};

extern const char *const finding_names[FINDING_KINDS];

struct survey {
    struct arena *arena;
    struct uuid workspace;
    struct subtree under; /* findings are of these pages alone */
    int64_t stale_days;
    struct uuid searcher; /* whose failed searches count; nil for everyone's */

    struct surveyed_page *pages;
    struct sketch *sketches;
    size_t count;
    size_t read;
    struct names by_path;
    struct names ends;    /* where each address that is no exact path leads */
    struct buf fragments; /* links to check once all pages are read */

    int64_t counts[FINDING_KINDS];
    struct buf findings[FINDING_KINDS]; /* of struct str: the first of each kind, as JSON */
};

/* In this order; the second until all are read. They keep nothing from db->arena. */
void survey_list(struct survey *survey, struct db *db);
void survey_read(struct survey *survey, struct db *db);
void survey_searches(struct survey *survey, struct db *db);
void survey_conclude(struct survey *survey);
