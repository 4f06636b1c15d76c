#include "gate/tool.h"

extern const struct tool_handler get_info_tool, list_workspaces_tool, get_my_activity_tool;

static const struct tool_handler *const tools[] = {&get_info_tool, &list_workspaces_tool,
                                                   &get_my_activity_tool, NULL};

const struct toolset core_toolset = {.name = "core", .is_default = true, .tools = tools};
