#include "tools/pages/front_matter.h"

#include <stdlib.h>
#include <yaml.h>

/* libyaml's time grows with the square of the nesting. */
#define MAX_DEPTH 32

struct title_search {
    int depth;
    size_t nodes; /* finished ones in the top mapping: keys and values in turn */
    bool is_title_next;
    struct str title;
};

/* False when there is no more to learn. */
static bool take_event(struct arena *arena, struct title_search *search, const yaml_event_t *event)
{
    struct str scalar = STR_NONE;
    switch (event->type) {
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT:
        return true;
    case YAML_MAPPING_START_EVENT:
        return ++search->depth < MAX_DEPTH;
    case YAML_SEQUENCE_START_EVENT:
        return search->depth > 0 && ++search->depth < MAX_DEPTH;
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
        search->depth--;
        break;
    case YAML_SCALAR_EVENT:
        scalar = (struct str){(const char *)event->data.scalar.value, event->data.scalar.length};
        break;
    default:
        break;
    }
    if (search->depth != 1) {
        return search->depth > 1;
    }
    if (search->is_title_next) {
        search->title = arena_copy(arena, scalar);
        return false;
    }
    search->is_title_next = search->nodes++ % 2 == 0 && str_is_nocase(scalar, "title");
    return true;
}

static struct str yaml_title(struct arena *arena, struct str yaml)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        abort();
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml.ptr, yaml.len);
    struct title_search search = {0};
    yaml_event_t event;
    for (bool more = true; more && yaml_parser_parse(&parser, &event);) {
        more = take_event(arena, &search, &event);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return search.title;
}

/* A one-line TOML string reads the same as YAML. */
static struct str toml_title(struct arena *arena, struct str toml, char ending)
{
    while (toml.len) {
        struct str value = str_trim(str_cut(&toml, ending));
        if (str_starts(value, "[")) {
            break;
        }
        if (str_is_nocase(str_trim(str_cut(&value, '=')), "title")) {
            return yaml_title(arena, arena_printf(arena, "title: %.*s", STR_FMT(value)));
        }
    }
    return STR_NONE;
}

/* Markdown's lines may also end in a lone CR. */
static char line_ending(struct str text)
{
    struct str line = str_cut(&text, '\n');
    const char *cr = str_find(line, STR("\r"));
    return cr && cr + 1 < line.ptr + line.len ? '\r' : '\n';
}

static bool is_fence(struct str line, const char *fence)
{
    return str_starts(line, fence) && str_is(str_trim(line), fence);
}

struct front_matter front_matter_read(struct arena *arena, struct str body)
{
    struct front_matter none = {.len = str_starts(body, "\uFEFF") ? strlen("\uFEFF") : 0};
    struct str rest = str_skip(body, none.len);
    char ending = line_ending(rest);
    struct str opening = str_cut(&rest, ending);
    bool is_toml = is_fence(opening, "+++");
    if (!is_toml && !is_fence(opening, "---")) {
        return none;
    }
    for (struct str inside = rest; rest.len;) {
        struct str before = str_head(inside, inside.len - rest.len);
        if (is_fence(str_cut(&rest, ending), is_toml ? "+++" : "---")) {
            struct str title =
                is_toml ? toml_title(arena, before, ending) : yaml_title(arena, before);
            return (struct front_matter){body.len - rest.len, title};
        }
    }
    return none;
}
