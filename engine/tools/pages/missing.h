/* What to tell a caller who names a page or a media file that is not there. */
#pragma once

#include "gate/tool.h"

/* Where the live page or media file that left this path is now. Absent if there is none. */
struct str moved_to(struct db *db, struct uuid workspace, struct str path, bool is_media);

/* Refuses with `moved_to`, or else with the nearest paths as `suggestions`. */
void refuse_missing(struct call *call, struct db *db, struct str path, bool is_media);

/* Runs a statement on $1 workspace and $2 path; for a page that has moved, on its new path. */
struct db_rows find_or_refuse(struct call *call, struct db *db, const char *sql, struct str *path,
                              bool is_media);
