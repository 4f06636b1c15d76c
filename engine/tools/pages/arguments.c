#include "tools/pages/arguments.h"

static bool accept(struct call *call, const char *name, const char *problem)
{
    if (problem) {
        call_refuse(call, "invalid_arguments",
                    "`%s` %s. Give a path such as guides/install, as list_pages shows them.", name,
                    problem);
    }
    return !problem;
}

bool argument_path(struct call *call, struct str *path)
{
    return accept(call, "path", path_of_page(call->arena, call_text(call, "path"), path));
}

bool argument_under(struct call *call, struct subtree *subtree)
{
    return accept(call, "under", path_of_subtree(call->arena, call_text(call, "under"), subtree));
}
