#include "identity/roles.h"

#include "accounts/member.h"

struct line {
    struct str workspace;
    struct str role;
    struct str group;
};

static struct str cut_word(struct str *rest)
{
    struct str word = str_head(*rest, strcspn(rest->ptr, " \t"));
    *rest = str_trim(str_skip(*rest, word.len));
    return word;
}

static size_t count_lines(const struct buf *mapping)
{
    return mapping ? BUF_COUNT(mapping, struct str) : 0;
}

static struct line line_at(const struct buf *mapping, size_t index)
{
    struct line line = {.group = BUF_ITEMS(mapping, struct str)[index]};
    line.workspace = cut_word(&line.group);
    line.role = cut_word(&line.group);
    return line;
}

const char *roles_check(struct arena *arena, const struct buf *mapping)
{
    for (size_t i = 0; i < count_lines(mapping); i++) {
        struct line line = line_at(mapping, i);
        if (!line.group.len || !role_parse(line.role) ||
            strspn(line.workspace.ptr, "abcdefghijklmnopqrstuvwxyz0123456789_-") <
                line.workspace.len) {
            return arena_printf(arena,
                                "write role number %zu as role = WORKSPACE viewer|editor|owner "
                                "GROUP, with the first two in lower case",
                                i + 1)
                .ptr;
        }
    }
    return NULL;
}

const char *roles_find_workspaces(struct db *db, const struct buf *mapping)
{
    const char *problem = NULL;
    for (size_t i = 0; !problem && i < count_lines(mapping); i++) {
        struct workspace_name workspace;
        problem = workspace_find(db, line_at(mapping, i).workspace, &workspace);
    }
    return problem;
}

struct str roles_describe(struct arena *arena, const struct buf *mapping)
{
    struct buf lines = {.arena = arena};
    buf_putc(&lines, '\n');
    for (size_t i = 0; i < count_lines(mapping); i++) {
        buf_printf(&lines, "%.*s\n", STR_FMT(BUF_ITEMS(mapping, struct str)[i]));
    }
    return buf_str(&lines);
}

struct buf roles_newest(struct db *db, struct str source, const struct buf *own)
{
    struct db_rows told =
        db_query(db,
                 "SELECT things ->> $1 FROM presence WHERE kind = 'role sources' AND things ? $1"
                 " AND is_in_touch(seen_at) ORDER BY told_at DESC LIMIT 1",
                 db_text(source));
    if (told.count == 0) {
        return *own;
    }
    struct buf mapping = {.arena = db->arena};
    for (struct str rest = str_trim(db_get_text(told, 0, 0)); rest.len;) {
        struct str line = arena_copy(db->arena, str_cut(&rest, '\n'));
        BUF_PUSH(&mapping, line);
    }
    return mapping;
}

bool roles_need_groups(const struct buf *mapping)
{
    for (size_t i = 0; i < count_lines(mapping); i++) {
        if (!str_is(line_at(mapping, i).group, "*")) {
            return true;
        }
    }
    return false;
}

bool roles_has_group(const struct json *groups, struct str name)
{
    JSON_EACH (group, groups) {
        struct str held = json_text(group);
        if (name.len && held.len == name.len && strncasecmp(held.ptr, name.ptr, name.len) == 0) {
            return true;
        }
    }
    return false;
}

bool roles_name_any(const struct buf *mapping, const struct json *groups)
{
    for (size_t i = 0; i < count_lines(mapping); i++) {
        if (roles_has_group(groups, line_at(mapping, i).group)) {
            return true;
        }
    }
    return false;
}

struct given {
    struct db_value holder;
    struct db_value workspace;
    struct db_value role;
};

static void give(struct roles_change *change, struct uuid user, struct line line)
{
    struct given given = {db_uuid(user), db_text(line.workspace), db_text(line.role)};
    BUF_PUSH(&change->given, given);
}

struct roles_change roles_begin(struct arena *arena, const struct buf *mapping)
{
    return (struct roles_change){mapping, {.arena = arena}, {.arena = arena}};
}

void roles_add_person(struct roles_change *change, struct uuid user)
{
    struct db_value person = db_uuid(user);
    BUF_PUSH(&change->people, person);
    for (size_t i = 0; i < count_lines(change->mapping); i++) {
        struct line line = line_at(change->mapping, i);
        if (str_is(line.group, "*")) {
            give(change, user, line);
        }
    }
}

void roles_add_groups(struct roles_change *change, struct uuid user, const struct json *groups)
{
    for (size_t i = 0; i < count_lines(change->mapping); i++) {
        struct line line = line_at(change->mapping, i);
        if (roles_has_group(groups, line.group)) {
            give(change, user, line);
        }
    }
}

struct db_value roles_people(const struct roles_change *change)
{
    return db_array(change->people.arena, db_uuid(UUID_NIL),
                    BUF_ITEMS(&change->people, struct db_value),
                    BUF_COUNT(&change->people, struct db_value), 1);
}

bool roles_store(struct db *db, const struct roles_change *change, struct str source)
{
    static const struct given none;
    size_t count = BUF_COUNT(&change->given, struct given);
    const struct given *given = count ? BUF_ITEMS(&change->given, struct given) : &none;
    struct db_value text = db_text(source);
    struct db_rows changed =
        db_query(db, "SELECT set_group_roles($1, $2, $3, $4, $5)", roles_people(change), text,
                 db_array(db->arena, db_uuid(UUID_NIL), &given->holder, count, 3),
                 db_array(db->arena, text, &given->workspace, count, 3),
                 db_array(db->arena, text, &given->role, count, 3));
    return db_get_bool(changed, 0, 0);
}

bool roles_apply(struct db *db, struct uuid user, struct str source, const struct buf *mapping,
                 const struct json *groups)
{
    struct roles_change change = roles_begin(db->arena, mapping);
    roles_add_person(&change, user);
    roles_add_groups(&change, user, groups);
    return roles_store(db, &change, source);
}

struct str roles_source_of_tokens(struct arena *arena, struct str issuer)
{
    return arena_printf(arena, "issuer %.*s", STR_FMT(issuer));
}
