/* A page's title and headings, as a Markdown parser sees them. */
#pragma once

#include "base/buf.h"

#define TITLE_MAX_BYTES 512
#define HEADING_MAX_LEVEL 6

struct heading {
    struct str text; /* plain, on one line, and cut like a title */
    size_t start;    /* of its first line in the body */
    unsigned level;
};

struct outline {
    struct str body;
    struct str title; /* from the front matter, else the first top heading; absent if neither */
    const struct heading *headings;
    size_t count;
};

/* The body must be valid UTF-8. Headings inside quotes and lists are left out. */
struct outline outline_read(struct arena *arena, struct str body);

/* The section that headings[index] opens, with its subsections. */
struct str outline_section(const struct outline *outline, size_t index);
/* Where the line after a heading, or after its underline, begins. */
size_t outline_heading_end(const struct outline *outline, size_t index);

/* Joins the headings above and at each place in a page. Start with {0} and enter each in turn. */
struct heading_trail {
    struct str texts[HEADING_MAX_LEVEL];
};

void trail_enter(struct heading_trail *trail, const struct heading *heading);
/* "Install > Debian", cut like a title. */
struct str trail_text(struct arena *arena, const struct heading_trail *trail);
/* Whether this is the last heading's text, or the end of trail_text(); ASCII case is ignored. */
bool trail_ends_with(const struct heading_trail *trail, struct str name);
