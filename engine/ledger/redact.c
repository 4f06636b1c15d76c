#include "base/text.h"
#include "ledger/redactor.h"

#include <ctype.h>

#define SHORTEST_ECHO_CHARS 8
/* Bytes searched for echoes in one call. Past it a string is hidden whole, unsearched. */
#define SEARCH_BUDGET ((size_t)64 << 20)

/* Whether the text begins with the word, ignoring case, '-' and '_'. */
static bool begins_with_word(struct str text, const char *word)
{
    for (size_t i = 0; i < text.len && *word; i++) {
        if (tolower((unsigned char)text.ptr[i]) == *word) {
            word++;
        } else if (text.ptr[i] != '-' && text.ptr[i] != '_') {
            return false;
        }
    }
    return !*word;
}

bool redactor_is_secret_key(const struct redactor *redactor, struct str key)
{
    static const char *const words[] = {"apikey",  "authorization", "credential", "password",
                                        "passwd",  "secret",        "token",      "privatekey",
                                        "session", "cookie"};
    for (size_t at = 0; at < key.len; at++) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            if ((key.ptr[at] | 0x20) == words[i][0] &&
                begins_with_word(str_skip(key, at), words[i])) {
                return true;
            }
        }
    }
    return str_has_word(redactor->secret_fields, key);
}

static void add_secret(struct redactor *redactor, struct str secret)
{
    buf_add(&redactor->secrets, (struct str){(const char *)&secret, sizeof secret});
}

void redactor_collect_text(struct redactor *redactor, struct str hidden)
{
    if (!redactor->collects || text_length(hidden) < SHORTEST_ECHO_CHARS) {
        return;
    }
    add_secret(redactor, hidden);
    /* An echo may stand inside JSON that a string holds. */
    struct buf escaped = {.arena = redactor->arena};
    json_write_escaped(&escaped, hidden);
    if (escaped.len != hidden.len) {
        add_secret(redactor, buf_str(&escaped));
    }
}

void redactor_collect(struct redactor *redactor, const struct json *hidden)
{
    if (json_is(hidden, JSON_STRING) || json_is(hidden, JSON_NUMBER)) {
        redactor_collect_text(redactor, hidden->text);
    }
    JSON_EACH (child, hidden) {
        redactor_collect(redactor, child);
    }
}

/* Marks first and replaces afterwards, so that overlapping secrets leave nothing of either. */
static struct str hide_echoes(struct redactor *redactor, struct str text)
{
    const struct str *secrets = (const struct str *)redactor->secrets.ptr;
    size_t count = redactor->secrets.len / sizeof *secrets;
    if (text.len < SHORTEST_ECHO_CHARS) {
        return text;
    }
    if (count * text.len > redactor->search_budget) {
        return STR(REDACTED);
    }
    redactor->search_budget -= count * text.len;

    bool *is_hidden = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *found;
        for (size_t at = 0; (found = str_find(str_skip(text, at), secrets[i]));
             at += secrets[i].len) {
            at = (size_t)(found - text.ptr);
            is_hidden = is_hidden ? is_hidden : arena_calloc(redactor->arena, text.len, 1);
            memset(is_hidden + at, true, secrets[i].len);
        }
    }
    if (!is_hidden) {
        return text;
    }
    struct buf out = {.arena = redactor->arena};
    for (size_t at = 0; at < text.len; at++) {
        if (!is_hidden[at]) {
            buf_putc(&out, text.ptr[at]);
        } else if (at == 0 || !is_hidden[at - 1]) {
            buf_puts(&out, REDACTED);
        }
    }
    return buf_str(&out);
}

typedef struct str text_filter(struct redactor *redactor, struct str text);

/* A copy with secret members hidden, and every key and scalar filtered. */
static struct json *rewrite(struct redactor *redactor, const struct json *value,
                            text_filter *filter)
{
    if (value->type == JSON_STRING || value->type == JSON_NUMBER) {
        struct str text = filter(redactor, value->text);
        return text.ptr == value->text.ptr ? json_share(redactor->arena, value)
                                           : json_string(redactor->arena, text);
    }
    struct json *copy = json_new(redactor->arena, value->type);
    JSON_EACH (child, value) {
        bool is_secret = value->type == JSON_OBJECT && redactor_is_secret_key(redactor, child->key);
        if (is_secret) {
            redactor_collect(redactor, child);
        }
        struct json *rewritten = is_secret ? json_string(redactor->arena, STR(REDACTED))
                                           : rewrite(redactor, child, filter);
        json_push(copy, rewritten)->key = filter(redactor, child->key);
    }
    return copy;
}

struct redacted redact(struct arena *arena, struct str secret_fields, const struct json *arguments,
                       const struct json *result)
{
    struct redactor redactor = {.arena = arena,
                                .secret_fields = secret_fields,
                                .collects = true,
                                .secrets.arena = arena,
                                .search_budget = SEARCH_BUDGET};
    arguments = rewrite(&redactor, arguments, redact_embedded);
    redactor.collects = false;
    result = rewrite(&redactor, result, redact_embedded);
    if (redactor.secrets.len) {
        arguments = rewrite(&redactor, arguments, hide_echoes);
        result = rewrite(&redactor, result, hide_echoes);
    }
    return (struct redacted){arguments, result, redactor.secrets.len > 0};
}
