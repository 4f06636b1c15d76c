#include "gate/tool.h"

extern const struct tool_handler search_tool, list_pages_tool, get_page_tool, put_page_tool;

static const struct tool_handler *const tools[] = {&search_tool, &list_pages_tool, &get_page_tool,
                                                   &put_page_tool, NULL};

const struct toolset pages_toolset = {.name = "pages", .is_default = true, .tools = tools};
