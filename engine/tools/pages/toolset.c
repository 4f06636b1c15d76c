#include "gate/tool.h"

extern const struct tool_handler search_tool, list_pages_tool, get_page_tool, get_doc_outline_tool,
    get_history_tool, get_links_tool, get_media_tool;
extern const struct tool_handler put_page_tool, append_page_tool, edit_page_tool,
    insert_section_tool, delete_page_tool, move_page_tool, move_media_tool, write_docs_tool;

static const struct tool_handler *const tools[] = {
    &search_tool,      &list_pages_tool, &get_page_tool,       &get_doc_outline_tool,
    &get_history_tool, &get_links_tool,  &get_media_tool,      &put_page_tool,
    &append_page_tool, &edit_page_tool,  &insert_section_tool, &delete_page_tool,
    &move_page_tool,   &move_media_tool, &write_docs_tool,     NULL,
};

const struct toolset pages_toolset = {.name = "pages", .is_default = true, .tools = tools};
