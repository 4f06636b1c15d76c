/* Turns text into terms: hashes of word stems, without case or accents. */
#pragma once

#include "base/buf.h"

enum token_kind {
    /* These two follow the text, one after another, so phrases are made of them. */
    TOKEN_WORD,
    TOKEN_IDEOGRAPH,
    /* These come on top: the parts of camelCase, code_verifier as one word, two ideographs. */
    TOKEN_PART,
    TOKEN_COMPOUND,
};

struct token {
    int64_t term;
    enum token_kind kind;
    struct str word; /* folded but not stemmed */
};

static inline bool token_is_in_sequence(const struct token *token)
{
    return token->kind <= TOKEN_IDEOGRAPH;
}

struct tokenizer;

/* It lasts as long as the arena. */
struct tokenizer *tokenizer_new(struct arena *arena);
/* The text must be valid UTF-8. The tokens last until the next call. */
const struct token *tokenize(struct tokenizer *tokenizer, struct str text, size_t *count);
/* The term of a word that is already folded. */
int64_t term_of_word(struct tokenizer *tokenizer, struct str word);
/*
 * The term of two neighbouring words. Many pairs share one, which keeps the index small and still
 * rules out nearly every chunk that has a phrase's words but not the phrase.
 */
int64_t term_of_pair(int64_t first, int64_t second);
/* The term that every chunk at or below this path has. */
int64_t term_of_path(struct str path);
