/*
 * Reads an upstream's lists: its tools, to publish, and the names of its prompts and the schemes of
 * its resources, to know which upstream a request is for.
 */
#include "base/clock.h"
#include "base/log.h"
#include "skills/catalogue.h"
#include "upstream/peer.h"

#include <stdlib.h>

#define INTERVAL_MS 60000
/* An upstream that announces changes without end is read this often, after a burst. */
#define GAP_MS 5000
#define BURST 20
#define MAX_URI_BYTES 65536
#define MAX_PAGES 200
#define MAX_PROMPT_BYTES 65536
#define MAX_SCHEME_BYTES 4096

enum {
    TOOLS,
    PROMPTS,
    RESOURCES,
    TEMPLATES,
    LIST_COUNT
};

static const struct list {
    const char *method;
    const char *member;
    const char *key;
    enum offer offer;
} lists[LIST_COUNT] = {
    {"tools/list", "tools", "name", OFFERS_TOOLS},
    {"prompts/list", "prompts", "name", OFFERS_PROMPTS},
    {"resources/list", "resources", "uri", OFFERS_RESOURCES},
    {"resources/templates/list", "resourceTemplates", "uriTemplate", OFFERS_RESOURCES},
};

/* It keeps no page, only what it needs of each. */
struct survey {
    struct request *request;
    int list;
    int pages;
    int tool_count;
    struct buf tools; /* a JSON array, yet to be closed */
    struct buf prompts;
    struct buf schemes;
    struct buf uris;
};

bool upstream_is_down(const struct upstream *upstream)
{
    return upstream->failures > 0;
}

bool upstream_claims_uri(const struct upstream *upstream, struct str uri)
{
    return str_has_word(buf_str(&upstream->schemes), str_cut(&uri, ':'));
}

size_t upstream_likeness(const struct upstream *upstream, struct str uri)
{
    size_t best = 0;
    for (struct str rest = buf_str(&upstream->uris); rest.len;) {
        struct str listed = str_cut(&rest, ' ');
        size_t len = 0;
        while (len < uri.len && len < listed.len && uri.ptr[len] == listed.ptr[len]) {
            len++;
        }
        len += str_eq(listed, uri);
        best = len > best ? len : best;
    }
    return best;
}

bool upstream_claims_prompt(const struct upstream *upstream, struct str name)
{
    return str_has_word(buf_str(&upstream->prompts), name);
}

static void end(struct upstream *upstream)
{
    struct survey *survey = upstream->survey;
    if (survey) {
        request_free(survey->request);
        buf_free(&survey->tools);
        buf_free(&survey->prompts);
        buf_free(&survey->schemes);
        buf_free(&survey->uris);
        free(survey);
    }
    upstream->survey = NULL;
}

void survey_stop(struct upstream *upstream)
{
    end(upstream);
    buf_free(&upstream->prompts);
    buf_free(&upstream->schemes);
    buf_free(&upstream->uris);
}

/* It may come back as another version, of another era. */
static void fail(struct upstream *upstream, const char *problem)
{
    struct peer *house = upstream->house;
    enum channel_outcome outcome = upstream->survey->request->outcome;
    if (!upstream->failures) {
        log_warn("upstream %.*s gave no list of tools: %s", STR_FMT(upstream->name), problem);
    }
    upstream->survey_at_ms = clock_monotonic_ms() + back_off_ms(upstream->failures++);
    end(upstream);
    if (house->is_ready && !peer_is_stdio(house) && outcome == CHANNEL_REFUSED) {
        upstream->era = ERA_UNKNOWN;
        peer_reset(house);
    }
}

static void swap(struct buf *a, struct buf *b)
{
    struct buf was = *a;
    *a = *b;
    *b = was;
}

static void warn_of_namesakes(const struct upstream *upstream)
{
    for (struct str rest = buf_str(&upstream->survey->prompts); rest.len;) {
        struct str name = str_cut(&rest, ' ');
        if (!upstream->options->added.prefix.len && entry_is_built_in(ENTRY_SKILL, name) &&
            !upstream_claims_prompt(upstream, name)) {
            log_warn("upstream %.*s: the prompt %.*s is set aside at endpoints that offer the "
                     "skill of that name; a prefix keeps both",
                     STR_FMT(upstream->name), STR_FMT(name));
        }
    }
}

static void conclude(struct upstream *upstream)
{
    struct survey *survey = upstream->survey;
    const char *problem;
    buf_putc(&survey->tools, ']');
    struct json *tools = json_parse(survey->request->arena, buf_str(&survey->tools), &problem);
    if (!tools) {
        fail(upstream, problem);
        return;
    }
    if (upstream->failures) {
        log_info("upstream %.*s is back", STR_FMT(upstream->name));
        upstream->prompt_changes++;
        upstream->resource_changes++;
    }
    upstream->failures = 0;
    warn_of_namesakes(upstream);
    swap(&upstream->prompts, &survey->prompts);
    swap(&upstream->schemes, &survey->schemes);
    swap(&upstream->uris, &survey->uris);
    added_publish(upstream->toolset, tools);
    end(upstream);
}

static void add_word(struct buf *words, struct str word)
{
    buf_add(words, word);
    buf_putc(words, ' ');
}

/* Tasks do not pass through, so no call of a tool that needs them could work. */
static void take_tool(struct survey *survey, const struct json *tool)
{
    if (survey->tool_count <= ADDED_MAX_TOOLS &&
        !str_is(json_text(json_get(json_get(tool, "execution"), "taskSupport")), "required")) {
        buf_puts(&survey->tools, survey->tool_count++ ? "," : "");
        json_write(&survey->tools, tool);
    }
}

static void take_uri(struct survey *survey, struct str uri)
{
    if (survey->uris.len + uri.len < MAX_URI_BYTES) {
        add_word(&survey->uris, uri);
    }
    struct str scheme = str_cut(&uri, ':');
    if (survey->schemes.len + scheme.len < MAX_SCHEME_BYTES &&
        !str_has_word(buf_str(&survey->schemes), scheme)) {
        add_word(&survey->schemes, scheme);
    }
}

static void take_entry(struct survey *survey, const struct json *entry)
{
    struct str text = json_text(json_get(entry, lists[survey->list].key));
    if (survey->list == TOOLS) {
        take_tool(survey, entry);
    } else if (survey->list != PROMPTS) {
        take_uri(survey, text);
    } else if (survey->prompts.len + text.len < MAX_PROMPT_BYTES) {
        add_word(&survey->prompts, text);
    }
}

static void ask(struct upstream *upstream, struct str cursor);

static void on_page(struct request *request, const struct json *answer)
{
    struct upstream *upstream = request->peer->upstream;
    struct survey *survey = upstream->survey;
    const struct json *result = json_get(answer, "result");
    const struct json *entries = json_get(result, lists[survey->list].member);
    bool has_no_tools = request->peer->is_ready && !(upstream->offers & OFFERS_TOOLS);
    if (survey->list == TOOLS && !json_is(entries, JSON_ARRAY) && !has_no_tools) {
        fail(upstream, answer ? "it answered with an error" : request->problem);
        return;
    }
    JSON_EACH (entry, entries) {
        take_entry(survey, entry);
    }
    if (survey->tools.len > (size_t)upstream->options->channel.max_message) {
        fail(upstream, "its pages of tools are together larger than max_message");
        return;
    }
    /* One page of resources tells enough. */
    struct str cursor = json_text(json_get(result, "nextCursor"));
    if (cursor.ptr && survey->list <= PROMPTS && ++survey->pages < MAX_PAGES &&
        survey->tool_count <= ADDED_MAX_TOOLS) {
        ask(upstream, cursor);
        return;
    }
    do {
        survey->list++;
    } while (survey->list < LIST_COUNT && !(upstream->offers & lists[survey->list].offer));
    if (survey->list < LIST_COUNT) {
        ask(upstream, STR_NONE);
    } else {
        conclude(upstream);
    }
}

static void ask(struct upstream *upstream, struct str cursor)
{
    struct survey *survey = upstream->survey;
    struct request *request = request_new(upstream->house, sizeof *request);
    struct arena *arena = request->arena;
    struct json *params = json_new(arena, JSON_OBJECT);
    if (cursor.ptr) {
        json_put_text(arena, params, "cursor", arena_copy(arena, cursor));
    }
    request->method = lists[survey->list].method;
    request->params = params;
    /* A server may list some tools only to a client that can answer them. */
    request->capabilities = json_parse_stored(
        arena, STR("{\"sampling\":{},\"elicitation\":{\"form\":{},\"url\":{}},\"roots\":{}}"));
    request->is_repeatable = true;
    request->done = on_page;
    request_free(survey->request);
    survey->request = request;
    if (!request_send(request)) {
        fail(upstream, "too many calls are waiting");
    }
}

void survey_tend(struct upstream *upstream, int64_t now_ms)
{
    if (upstream->survey || now_ms < upstream->survey_at_ms ||
        upstream->survey_debt_ms - now_ms > (int64_t)BURST * GAP_MS) {
        return;
    }
    upstream->survey = must_calloc(sizeof *upstream->survey);
    buf_putc(&upstream->survey->tools, '[');
    upstream->survey_at_ms = now_ms + INTERVAL_MS;
    upstream->survey_debt_ms =
        (upstream->survey_debt_ms > now_ms ? upstream->survey_debt_ms : now_ms) + GAP_MS;
    ask(upstream, STR_NONE);
}
