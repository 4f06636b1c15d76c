/* Decides which published tools are on offer, under which names and with which effects. */
#include "added/entry.h"
#include "base/log.h"

struct edition {
    struct arena *arena;
    struct added_tools tools;
    struct names notes;
    const struct tool **end;
};

/* What the last edition had to say, so that the log says each thing once. */
static struct names last_notes;

static void note(struct edition *edition, const char *level, const struct entry *entry,
                 struct str text)
{
    text =
        arena_printf(edition->arena, "toolset %s: %.*s", entry->added.toolset.name, STR_FMT(text));
    names_add(&edition->notes, text, edition);
    if (!names_get(&last_notes, text)) {
        log_line(level, (struct log_subject){0}, "%s", text.ptr);
    }
}

static struct str without_prefix(const struct entry *entry, struct str name)
{
    struct str prefix = entry->added.options->prefix;
    return str_eq(str_head(name, prefix.len), prefix) ? str_skip(name, prefix.len) : STR_NONE;
}

static const struct digest *accepted_digest(const struct entry *entry, struct str own_name)
{
    return entry->accepted ? names_get(&entry->accepted->digests, own_name) : NULL;
}

static bool was_accepted(const struct entry *entry, struct str own_name)
{
    static const struct digest none;
    const struct digest *digest = accepted_digest(entry, own_name);
    return digest && !str_eq(digest_str(digest), digest_str(&none));
}

static bool is_held(const struct entry *entry, const struct published_tool *published)
{
    const struct digest *digest = accepted_digest(entry, published->name);
    return entry->added.options->hold_changes &&
           !(digest && str_eq(digest_str(digest), digest_str(&published->digest)));
}

/*
 * A toolset keeps its names while it is down, so it does not matter which comes up first. A tool
 * that awaits its first acceptance claims nothing, or an upstream could oust another's tools.
 */
static bool claims(const struct entry *entry, struct str name)
{
    struct str own_name = without_prefix(entry, name);
    if (!entry->published) {
        return was_accepted(entry, own_name);
    }
    return names_get(&entry->published->names, own_name) &&
           (was_accepted(entry, own_name) || !entry->added.options->hold_changes);
}

static bool offers(const struct entry *entry, struct str name)
{
    return entry->published && entry->accepted &&
           names_get(&entry->published->names, without_prefix(entry, name));
}

/* The toolsets that have a better right to the name: claimants first, and then the file's order. */
static struct str rivals_for(struct arena *arena, const struct entry *entry, struct str name)
{
    struct buf rivals = {.arena = arena};
    bool is_claimant = claims(entry, name);
    bool is_earlier = true;
    for (const struct entry *other = entries_first(); other; other = other->next) {
        is_earlier &= other != entry;
        if (claims(other, name) ? is_earlier || !is_claimant
                                : is_earlier && !is_claimant && offers(other, name)) {
            buf_printf(&rivals, "%s%s", rivals.len ? " " : "", other->added.toolset.name);
        }
    }
    return buf_str(&rivals);
}

static bool hint_is(const struct tool *tool, const char *hint, enum json_type value)
{
    return added_of(tool->toolset)->options->trust_annotations &&
           json_is(json_get(json_get(tool->definition, "annotations"), hint), value);
}

static enum effect effect_of(const struct tool *tool)
{
    struct str reads = added_of(tool->toolset)->options->reads;
    if (!tool->definition || str_has_word(reads, tool->name) ||
        str_has_word(reads, tool->own_name) || hint_is(tool, "readOnlyHint", JSON_TRUE)) {
        return EFFECT_READ;
    }
    return hint_is(tool, "destructiveHint", JSON_FALSE) ? EFFECT_WRITE : EFFECT_DESTRUCTIVE;
}

static struct str listing_of(struct arena *arena, const struct tool *tool)
{
    struct json *entry = json_new(arena, JSON_OBJECT);
    json_put_text(arena, entry, "name", tool->name);
    JSON_EACH (member, tool->definition) {
        if (str_has_word(STR(PUBLISHED_MEMBERS), member->key)) {
            json_push(entry, json_share(arena, member));
        }
    }
    bool reads = tool->effect == EFFECT_READ;
    struct json *hints = json_put(entry, "annotations", json_new(arena, JSON_OBJECT));
    struct str title = json_text(json_get(json_get(tool->definition, "annotations"), "title"));
    if (title.ptr) {
        json_put_text(arena, hints, "title", title);
    }
    json_put_bool(arena, hints, "readOnlyHint", reads);
    json_put_bool(arena, hints, "destructiveHint", tool->effect == EFFECT_DESTRUCTIVE);
    json_put_bool(arena, hints, "idempotentHint",
                  reads || hint_is(tool, "idempotentHint", JSON_TRUE));
    json_put_bool(arena, hints, "openWorldHint", !hint_is(tool, "openWorldHint", JSON_FALSE));
    return json_to_text(arena, entry);
}

static struct tool *add_tool(struct edition *edition, const struct entry *entry, struct str name,
                             struct str own_name, const struct json *definition)
{
    const struct tool *before = registry_find(name);
    struct tool *tool = ARENA_NEW(edition->arena, struct tool);
    *tool = (struct tool){.toolset = &entry->added.toolset,
                          .handler = entry->added.provider->handler,
                          .name = name,
                          .own_name = own_name,
                          .definition = definition,
                          .tally = ARENA_NEW(edition->arena, struct tally)};
    /* The first of a name has the counts of all. */
    struct tool *first = (struct tool *)names_add(&edition->tools.by_name, name, tool);
    if (first != tool) {
        tool->twin = first->twin;
        first->twin = tool;
    }
    if (before && !tool_is_added(before)) {
        tool->namesake = before;
    } else if (before && first == tool) {
        *tool->tally = *before->tally;
    }
    tool->effect = effect_of(tool);
    tool->scope = tool->effect == EFFECT_READ ? SCOPE_READ : SCOPE_WRITE;
    tool->role = tool->effect == EFFECT_READ ? ROLE_VIEWER : ROLE_EDITOR;
    *edition->end = tool;
    edition->end = &tool->next;
    return tool;
}

static void describe(struct arena *arena, struct tool *tool)
{
    const struct json *schema = json_get(tool->definition, "inputSchema");
    tool->title = json_text(json_get(tool->definition, "title"));
    tool->description = json_text(json_get(tool->definition, "description"));
    tool->secret_fields = registry_secret_fields(arena, schema);
    tool->usual = tool->pinned = (struct tool_form){schema, listing_of(arena, tool)};
    tool->fingerprint = crypto_table_hash(tool->usual.listing);
}

/* Whether it is on offer. */
static bool add_published(struct edition *edition, const struct entry *entry,
                          const struct published_tool *published)
{
    struct arena *arena = edition->arena;
    struct str name = arena_printf(arena, "%.*s%.*s", STR_FMT(entry->added.options->prefix),
                                   STR_FMT(published->name));
    if (name.len > PUBLISHED_MAX_NAME) {
        note(edition, "warn", entry,
             arena_printf(arena, "the tool %s is set aside: its name is too long with the prefix",
                          name.ptr));
        return false;
    }
    struct tool *tool = add_tool(edition, entry, name, published->name, published->definition);
    describe(arena, tool);
    tool->rivals = rivals_for(arena, entry, name);
    struct str rivals = tool->namesake ? str_from(tool->namesake->toolset->name) : tool->rivals;
    while (rivals.len) {
        struct str rival = str_cut(&rivals, ' ');
        note(edition, "warn", entry,
             arena_printf(arena,
                          "the tool %s is set aside at endpoints that offer the toolset %.*s, "
                          "which has that name; a prefix keeps both",
                          name.ptr, STR_FMT(rival)));
    }
    tool->is_held = is_held(entry, published);
    if (tool->is_held && entry->accepted->digests.count) {
        note(edition, "warn", entry,
             arena_printf(arena, "the tool %s is held: see `ngx-mcp toolset diff %s`", name.ptr,
                          entry->added.toolset.name));
    }
    return !tool->is_held;
}

static void check_reads(struct edition *edition, const struct entry *entry)
{
    for (struct str rest = entry->added.options->reads; rest.len;) {
        struct str name = str_cut(&rest, ' ');
        const struct names *known = &entry->published->names;
        if (!names_get(known, name) && !names_get(known, without_prefix(entry, name))) {
            note(edition, "warn", entry,
                 arena_printf(edition->arena, "reads names %.*s, which is none of its tools",
                              STR_FMT(name)));
        }
    }
}

static void add_toolset(struct edition *edition, const struct entry *entry)
{
    keep_hold(entry->added.keep, edition->arena);
    for (const char *const *name = entry->added.provider->unlisted; name && *name; name++) {
        add_tool(edition, entry, added_unlisted_name(edition->arena, &entry->added.toolset, *name),
                 str_from(*name), NULL);
    }
    if (!entry->published || !entry->accepted) {
        return;
    }
    keep_hold(entry->published->keep, edition->arena);
    size_t offered = 0;
    for (size_t i = 0; i < entry->published->count; i++) {
        offered += add_published(edition, entry, &entry->published->tools[i]);
    }
    check_reads(edition, entry);
    if (offered || !entry->has_news) {
        note(edition, "info", entry, arena_printf(edition->arena, "tools on offer: %zu", offered));
    }
}

static bool may_have(struct str name)
{
    for (const struct entry *entry = entries_first(); entry; entry = entry->next) {
        struct str own_name = without_prefix(entry, name);
        bool is_heard = entry->accepted && entry->published && entry->published->count;
        if (own_name.len && (!is_heard || accepted_digest(entry, own_name) ||
                             names_get(&entry->published->names, own_name))) {
            return true;
        }
    }
    return false;
}

void edition_make(void)
{
    struct keep *keep = entries_first() ? keep_new() : NULL;
    struct arena *arena = keep ? keep->arena : NULL;
    struct edition edition = {.arena = arena,
                              .tools = {.keep = keep, .by_name.arena = arena, .may_have = may_have},
                              .notes.arena = arena};
    struct buf lists = {.arena = arena};
    for (const struct entry *entry = entries_first(); entry; entry = entry->next) {
        struct tool_list list = {.toolset = &entry->added.toolset};
        edition.end = &list.first;
        add_toolset(&edition, entry);
        BUF_PUSH(&lists, list);
    }
    edition.tools.lists = BUF_ITEMS(&lists, struct tool_list);
    edition.tools.list_count = BUF_COUNT(&lists, struct tool_list);
    last_notes = edition.notes;
    registry_replace_added(&edition.tools);
}
