/* Pages as resources. Each method is answered by calls of the page tools. */
#pragma once

#include "mcp/exchange.h"

#define READ_TOOL STR("get_page")
#define LIST_TOOL STR("list_pages")
#define PAGE_TYPE "text/markdown"

bool resources_are_offered(const struct caller *caller);
/* The URI template of the caller's pages. */
const char *resources_template(const struct caller *caller);

void resources_read(struct exchange *exchange);
void resources_list(struct exchange *exchange);
void resources_list_templates(struct exchange *exchange);
void resources_complete(struct exchange *exchange);
