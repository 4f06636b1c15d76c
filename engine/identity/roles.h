/*
 * Workspace roles that come from groups. A mapping is the lines of a section's key
 * `role = WORKSPACE viewer|editor|owner GROUP`, where the group may hold spaces and * is everyone.
 */
#pragma once

#include "accounts/user.h"

/* For a section's check(): NULL, or how to mend the lines. */
const char *roles_check(struct arena *arena, const struct buf *mapping);
/* NULL, or the first workspace of the lines that does not exist. */
const char *roles_find_workspaces(struct db *db, const struct buf *mapping);
/* The lines as one text, by which a change is noticed. */
struct str roles_describe(struct arena *arena, const struct buf *mapping);
/* The source's lines in the file that a node read last. A job on a node that lags must not undo
 * those. */
struct buf roles_newest(struct db *db, struct str source, const struct buf *own);
/* Whether any line names a group. */
bool roles_need_groups(const struct buf *mapping);
/* Whether a JSON array of names holds this one. The case of ASCII letters does not count. */
bool roles_has_group(const struct json *groups, struct str name);
/* Whether any line names one of these groups. */
bool roles_name_any(const struct buf *mapping, const struct json *groups);

/*
 * In a transaction: replaces what `source` gives the person. They get the best role that any source
 * gives, and never less than they were given by hand. A NULL mapping takes the source's roles away.
 * If it returns true a membership has changed: commit, then call revocation_await().
 */
bool roles_apply(struct db *db, struct uuid user, struct str source, const struct buf *mapping,
                 const struct json *groups);
/* The source for an issuer's access tokens. That for signing in through it is its bare URL. */
struct str roles_source_of_tokens(struct arena *arena, struct str issuer);

/* The same as roles_apply(), for any number of people in one statement. */
struct roles_change {
    const struct buf *mapping;
    struct buf people;
    struct buf given;
};

struct roles_change roles_begin(struct arena *arena, const struct buf *mapping);
void roles_add_person(struct roles_change *change, struct uuid user);
/* For someone who has been added. */
void roles_add_groups(struct roles_change *change, struct uuid user, const struct json *groups);
/* The ids of those who have been added, as an array. */
struct db_value roles_people(const struct roles_change *change);
bool roles_store(struct db *db, const struct roles_change *change, struct str source);
