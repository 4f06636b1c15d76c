/*
 * HTML templates over a JSON tree, in a subset of Mustache:
 *
 *   {{name}}                a string or number, always escaped; {{.}} is the current value
 *   {{#name}}...{{/name}}   once for each element of an array, or once for any other true value
 *   {{^name}}...{{/name}}   if the value is missing, null, false or empty
 *   {{>name}}               a partial
 *
 * A name is looked up from the innermost section outwards. Nothing writes a value unescaped, so
 * data is safe in text and in quoted attributes; whoever supplies a URL vouches for its scheme.
 */
#pragma once

#include "base/json.h"

struct template_partial {
    const char *name; /* NULL ends a list */
    const char *text;
};

/* False if the template is malformed. */
bool template_render(struct buf *out, const char *template, const struct json *data,
                     const struct template_partial *partials);
