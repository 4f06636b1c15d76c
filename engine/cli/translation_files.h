/*
 * Translations on disk: LANGUAGE/STATUS/PATH.md in a hidden folder, where no page can be. Its index
 * lists the ones that count, each as {path, language, status, source_sha256}.
 */
#pragma once

#include "base/arena.h"

#define TRANSLATIONS_FOLDER ".translations"
#define TRANSLATIONS_INDEX TRANSLATIONS_FOLDER "/index.jsonl"

static inline struct str translation_file_name(struct arena *arena, struct str language,
                                               struct str status, struct str path)
{
    return arena_printf(arena, TRANSLATIONS_FOLDER "/%.*s/%.*s/%.*s.md", STR_FMT(language),
                        STR_FMT(status), STR_FMT(path));
}
