/* [directory NAME]: what a directory may manage, its token, and the roles that its groups give. */
#pragma once

#include "base/crypto.h"
#include "base/json.h"
#include "base/section.h"
#include "jobs/jobs.h"

struct directory {
    struct section section;
    struct str domains;
    bool administrators; /* it may adopt their accounts, and change their addresses */
    struct buf role;     /* see identity/roles.h */
};

extern const struct section_kind directory_section;
/* Notices that role lines have changed, or that a workspace which they name has been made. */
extern const struct job_kind directory_job;

/* As the module makes it. No bearer token has this digest at a resource. */
struct digest directory_digest(struct arena *arena, struct str token);

/* These three are operations as in accounts/user.h. A new token replaces the old one. */
struct str directory_make_token(struct db *db, const struct directory *directory);
const char *directory_revoke_token(struct db *db, struct str name);
/* Its people keep their accounts, and lose the roles that it gave. */
const char *directory_forget(struct db *db, struct str name);
/* {name, token, people, groups, changed_at} */
struct json *directory_list(struct db *db);

/*
 * Call it first in a transaction that may change many people. The tables grow within it, so a plan
 * that suits them while they are small would make it quadratic.
 */
void directory_plan_for_growth(struct db *db);
/* Adds what a role line may call the group, its name and its external id, to an array. */
void directory_name_group(struct arena *arena, const struct json *group, struct json *names);
/* Its name among the sources of roles. */
struct str directory_source(struct arena *arena, const struct directory *directory);
/* In a transaction: gives some of its people the roles of their groups. */
void directory_give_roles(struct db *db, const struct directory *directory,
                          const struct uuid *people, size_t count);
/* Outside a transaction: gives some people the roles of changed lines. True if more are left. */
bool directory_catch_up(struct db *db, const struct directory *directory);
