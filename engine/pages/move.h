/* Gives a page or a media file another path, and keeps every link leading where it did. */
#pragma once

#include "base/json.h"
#include "pages/store.h"

#define MOVE_MAX_LISTED 50
#define MOVE_MAX_OWN_LINKS 50000

struct move {
    const struct page_author *author;
    struct str path;
    struct str to;
    bool is_media;
    struct str summary; /* may be absent */

    /* What came of it. */
    int64_t revision; /* a moved page's */
    int64_t links_mended;
    int64_t pages_mended;  /* not counting the moved one */
    struct json *mended;   /* the first of their paths */
    struct json *doubtful; /* the first pages with a link that may mean it, and was not mended */
    struct str obstacle;   /* the page that could not be mended */
};

enum move_outcome {
    MOVE_DONE,
    MOVE_NOT_FOUND,
    MOVE_OCCUPIED,
    MOVE_MIRRORED,
    MOVE_TOO_MANY_LINKS, /* the page itself links to too many paths */
    MOVE_UNSPELLABLE,    /* a link's syntax cannot name the new path */
    MOVE_TOO_LARGE,      /* a page would outgrow its limit */
};

/* Call it first in a transaction, and roll that back unless the move is done. */
enum move_outcome move_run(struct db *db, struct move *move);
