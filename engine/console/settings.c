/* The server's settings, for an administrator. */
#include "accounts/settings.h"
#include "base/embed.h"
#include "console/page.h"
#include "console/routes.h"

EMBED(console_settings_html, "engine/console/settings.html");

static struct str parameter(struct web_call *call, const char *prefix, const struct json *setting)
{
    struct str name = json_text(json_get(setting, "name"));
    return page_text(call, arena_printf(call->arena, "%s%.*s", prefix, STR_FMT(name)).ptr);
}

void settings_show(struct web_call *call)
{
    struct json *data = page_data(call);
    struct json *settings = json_put(data, "settings", settings_list(call->db));
    JSON_EACH (setting, settings) {
        struct str stored = json_text(json_get(setting, "value"));
        struct str shown = call->problem ? parameter(call, "", setting) : stored;
        json_put_text(call->arena, setting, "shown", shown);
        json_put_text(call->arena, setting, "was",
                      call->problem ? parameter(call, "was:", setting) : stored);
        struct json *options = json_put(setting, "options", json_new(call->arena, JSON_ARRAY));
        JSON_EACH (choice, json_get(setting, "choices")) {
            struct json *option = json_push(options, page_data(call));
            json_put_text(call->arena, option, "option", choice->text);
            json_put_bool(call->arena, option, "is_chosen", str_eq(choice->text, shown));
        }
    }
    page_show(call, "Settings", console_settings_html, data);
}

/* Only what this person changed is set, so an old page does not undo another's change. */
void settings_save(struct web_call *call)
{
    const char *problem = NULL;
    page_begin(call);
    JSON_EACH (setting, settings_list(call->db)) {
        struct str value = parameter(call, "", setting);
        if (!problem && !str_eq(value, parameter(call, "was:", setting))) {
            problem = settings_set(call->db, json_text(json_get(setting, "name")), value);
        }
    }
    page_finish(call, problem);
}
