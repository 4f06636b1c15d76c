#include "gate/listing.h"
#include "gate/meter.h"
#include "pages/arguments.h"
#include "pages/translations.h"

/* A cursor's position is how many results came before. */
static bool read_skip(struct call *call, int64_t *skip)
{
    struct str position = listing_position(call);
    if (position.len && !(str_to_int(position, skip) && *skip > 0 && *skip <= INT32_MAX / 2)) {
        listing_refuse_cursor(call);
    }
    return !call->refusal;
}

static void add_notes(struct arena *arena, struct json *result, const struct search_results *found,
                      const struct meaning *meaning)
{
    json_put_text(arena, result, "mode", meaning->vector ? STR("hybrid") : STR("fulltext"));
    if (meaning->note) {
        json_put_text(arena, result, "mode_note", str_from(meaning->note));
    }
    if (found->matched_no_word && found->count) {
        json_put_text(arena, result, "no_word_matched",
                      STR("These are only the nearest in meaning, and may be beside the point."));
    }
    if (found->respelled.len) {
        json_put_text(arena, result, "words_taken_for_typos", found->respelled);
    }
    if (found->is_query_cut) {
        json_put_text(arena, result, "query_cut", STR(SEARCH_QUERY_CUT));
    }
    if (found->is_incomplete) {
        json_put_text(arena, result, "incomplete",
                      STR("Weaker matches were not read. Add a rarer word, or use `under`."));
    }
}

static struct json *entry_of(struct arena *arena, const struct translated_hit *found,
                             bool wants_translation)
{
    struct json *entry = json_new(arena, JSON_OBJECT);
    json_put_text(arena, entry, "path", found->hit->path);
    json_put_text(arena, entry, "title", found->hit->title);
    json_put_text(arena, entry, "heading_path", found->hit->heading_path);
    json_put_text(arena, entry, "chunk_text", found->hit->text);
    if (wants_translation) {
        json_put_bool(arena, entry, "translated", found->is_translated);
    }
    if (found->is_outdated) {
        json_put_bool(arena, entry, "outdated", true);
    }
    return entry;
}

static void run(struct call *call, struct db *db)
{
    struct arena *arena = call->arena;
    int64_t skip = 0;
    struct subtree under;
    struct str tag;
    if (!read_skip(call, &skip) || !argument_under(call, &under) ||
        !argument_language(call, "language", call_text(call, "language"), &tag)) {
        return;
    }
    const struct meaning *meaning = call->state;
    struct search_request request = {call->workspace.id, meaning->query, under.page,
                                     (size_t)(skip + listing_rows_wanted(call))};
    struct language language =
        tag.ptr ? language_find(db, call->workspace.id, tag) : (struct language){0};
    bool wants_translation = tag.ptr && !(language.tag.ptr && uuid_is_nil(language.collection));
    struct translated_results found = translations_search(db, &request, meaning, language);
    call->found_nothing = (!found.count || found.notes.matched_no_word) && !skip;
    struct listing listing = listing_start(call, "results");
    add_notes(arena, listing.result, &found.notes, meaning);
    if (wants_translation) {
        json_put_text(arena, listing.result, "language", language.tag.ptr ? language.tag : tag);
        json_put_text(arena, listing.result, "language_note",
                      STR("Where `translated` is false, the passage is from the original page."));
    }
    for (size_t i = (size_t)skip; i < found.count; i++) {
        struct json *entry = entry_of(arena, &found.hits[i], wants_translation);
        if (!listing_add(&listing, entry, arena_printf(arena, "%zu", i + 1))) {
            break;
        }
    }
}

static void on_meaning(struct meaning *meaning)
{
    call_run_on(meaning->context, NULL);
}

/* A quoted phrase must appear, which a passage that is only near in meaning cannot promise. */
static void start(struct call *call)
{
    struct meaning *meaning = call->state = arena_alloc(call->arena, sizeof *meaning);
    *meaning =
        (struct meaning){call->arena,
                         call->workspace.id,
                         call_text(call, "query"),
                         on_meaning,
                         .context = call,
                         .needs_balance = uuid_is_nil(call->authority->grant) && meter_is_on()};
    if (embeddings_settings() && !search_has_phrase(meaning->query)) {
        meaning_find(meaning);
    } else {
        on_meaning(meaning);
    }
}

TOOL(pages, search, .start = start, .run = run);
