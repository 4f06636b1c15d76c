/* What the page tools, the store and a purge need of translations. tools/site writes them. */
#pragma once

#include "gate/tool.h"
#include "semantic/hybrid.h"

#define TRANSLATION_MAX_LANGUAGES 50

/* In its usual spelling, such as pt-BR for pt_br. Absent unless it is a language tag. */
struct str language_tag(struct arena *arena, struct str given);
/* Absent if it is left out or empty. False after a refusal. */
bool argument_language(struct call *call, const char *name, struct str given, struct str *tag);

/* How a workspace answers a wish for a language: pt-BR falls back to pt. */
struct language {
    struct str tag;         /* absent if it has nothing in that language */
    struct uuid collection; /* nil then, and for the language of its pages */
};

struct language language_find(struct db *db, struct uuid workspace, struct str tag);

/* The short name by which a reviewer can say which text they read. */
struct str translation_version(struct arena *arena, struct str digest);
/* What the index holds of a text, but for its id. */
struct search_document translation_document(struct arena *arena, struct str path, struct str body);
/* Brings the index into step with a locked page: in one language, or with an absent one in all. */
void translations_index(struct db *db, struct uuid workspace, int64_t page_id, struct str language);
/* search_forget() for each language. */
bool translations_forget(struct db *db, struct uuid workspace);

struct translated_hit {
    const struct search_hit *hit;
    bool is_translated;
    bool is_outdated;
};

struct translated_results {
    struct search_results notes; /* for all but its hits */
    const struct translated_hit *hits;
    size_t count;
};

/*
 * Searches the language's translations, and the originals of the pages that have none. If that
 * finds nothing, or there is no collection, it searches all the originals.
 */
struct translated_results translations_search(struct db *db, const struct search_request *request,
                                              const struct meaning *meaning,
                                              struct language language);
