/* A page's Markdown as HTML that runs nothing and loads nothing. */
#pragma once

#include "base/arena.h"

/*
 * Raw HTML is shown as text, and an image as its description. A link inside the workspace leads
 * to `follow_url` with the parameter `link`. The result has no braces, so it can be part of a
 * template. Absent if it would be too large, or take too long.
 */
struct str markdown_to_html(struct arena *arena, struct str markdown, struct str follow_url);
