#include "accounts/settings.h"

#include "accounts/event.h"
#include "accounts/grant.h"
#include "base/url.h"

#include <ctype.h>

#define MAX_DAYS 3650
#define VALUE_MAX_BYTES 8192

struct setting {
    const char *name;
    const char *read_sql;
    const char *write_sql;
    const char *type;
    const char *choices;
    int min;
    int max;
    bool (*takes_word)(struct arena *arena, struct str word);
    const char *words; /* what a list holds */
    bool rules_grants; /* the view grant_states judges a grant's life by it */
    const char *label;
    const char *help;
};

static bool is_host(struct arena *arena, struct str word)
{
    struct url url;
    return url_parse(arena, arena_printf(arena, "https://%.*s/", STR_FMT(word)), &url) &&
           str_eq(url.host, word) && !memchr(word.ptr, '*', word.len) && word.ptr[0] != '.';
}

static bool is_editor_scheme(struct arena *arena, struct str word)
{
    struct url url;
    return url_parse(arena, arena_printf(arena, "%.*s://host/", STR_FMT(word)), &url) &&
           str_eq(url.scheme, word) && !url_is_browser_scheme(word);
}

#define COLUMN(column, as_text, sql_type)                                                          \
    .name = #column, .read_sql = "SELECT " as_text " FROM settings",                               \
    .write_sql = "UPDATE settings SET " #column " = $1::" sql_type
#define SWITCH(column)                                                                             \
    COLUMN(column, "CASE WHEN " #column " THEN 'on' ELSE 'off' END", "boolean"),                   \
        .type = "switch", .choices = "on off"
#define CHOICE(column, list) COLUMN(column, #column, "text"), .type = "choice", .choices = (list)
#define NUMBER(column, least, most)                                                                \
    COLUMN(column, #column "::text", "integer"), .type = "number", .min = (least), .max = (most)
#define LIST(column, check, what)                                                                  \
    COLUMN(column, #column, "text"), .type = "list", .takes_word = (check), .words = (what)
#define HOSTS(column)                                                                              \
    LIST(column, is_host, "host names such as app.example.com, in ASCII, with no scheme, port or *")

static const struct setting settings[] = {
    {SWITCH(connected_apps), .rules_grants = true, .label = "Connected apps",
     .help = "While this is off, every connection and token is paused."},
    {CHOICE(registration, "trusted approve-all closed"), .label = "Registration",
     .help = "trusted: apps that redirect to loopback, an editor or a trusted host connect freely, "
             "and others wait for approval. "
             "approve-all: every new app waits for approval. closed: no app can register itself."},
    {HOSTS(trusted_hosts), .label = "Trusted hosts",
     .help = "An app that redirects only to these needs no approval."},
    {LIST(editor_schemes, is_editor_scheme,
          "schemes such as vscode, and none that a browser handles itself"),
     .label = "Editor schemes",
     .help = "The URL schemes, beside https, that an app may redirect to."},
    {SWITCH(client_documents), .label = "Client documents",
     .help = "Whether an app may use the URL of its metadata document as its id."},
    {HOSTS(document_domains), .label = "Trusted document domains",
     .help = "An app whose document is in one of these may redirect within it without approval."},
    {NUMBER(connection_days, 1, MAX_DAYS), .rules_grants = true, .label = "Lifetime, in days",
     .help = "A connection ends this long after the person agreed to it."},
    {NUMBER(idle_days, 1, MAX_DAYS), .rules_grants = true, .label = "Idle time, in days",
     .help = "A connection ends when it has not been used for this long."},
    {NUMBER(refresh_grace_s, 0, SETTINGS_MAX_GRACE_S), .label = "Refresh grace, in seconds",
     .help = "For this long a used refresh token gets the same answer again. Later reuse ends the "
             "connection."},
    {NUMBER(ledger_days, 1, MAX_DAYS), .label = "Ledger retention, in days",
     .help = "Older calls are deleted for good, within ten minutes."},
    {NUMBER(analytics_days, 1, MAX_DAYS), .label = "Analytics retention, in days",
     .help = "Older page views are deleted for good, within ten minutes."},
};

static struct str current_value(struct db *db, const struct setting *setting)
{
    return db_get_text(db_select(db, setting->read_sql), 0, 0);
}

struct json *settings_list(struct db *db)
{
    struct arena *arena = db->arena;
    struct json *records = json_new(arena, JSON_ARRAY);
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings);
         setting++) {
        struct json *record = json_push(records, json_new(arena, JSON_OBJECT));
        json_put_text(arena, record, "name", str_from(setting->name));
        json_put_text(arena, record, "label", str_from(setting->label));
        json_put_text(arena, record, "help", str_from(setting->help));
        json_put_text(arena, record, "type", str_from(setting->type));
        json_put_text(arena, record, "value", current_value(db, setting));
        if (setting->choices) {
            struct json *choices = json_put(record, "choices", json_new(arena, JSON_ARRAY));
            for (struct str rest = str_from(setting->choices); rest.len;) {
                json_push(choices, json_string(arena, str_cut(&rest, ' ')));
            }
        } else if (setting->max) {
            json_put_int(arena, record, "min", setting->min);
            json_put_int(arena, record, "max", setting->max);
        }
    }
    return records;
}

/* In lower case, with one space between words, whether commas or lines parted them. */
static struct str tidy(struct arena *arena, struct str text)
{
    struct buf words = {.arena = arena};
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (!isspace(c) && c != ',') {
            buf_putc(&words, (char)tolower(c));
        } else if (words.len && words.ptr[words.len - 1] != ' ') {
            buf_putc(&words, ' ');
        }
    }
    return str_trim(buf_str(&words));
}

static const char *check(struct arena *arena, const struct setting *setting, struct str value)
{
    int64_t number = 0;
    if (setting->choices && (!value.len || !str_has_word(str_from(setting->choices), value))) {
        return arena_printf(arena, "%s is one of: %s", setting->name, setting->choices).ptr;
    }
    if (setting->max &&
        (!str_to_int(value, &number) || number < setting->min || number > setting->max)) {
        return arena_printf(arena, "%s is a whole number from %d to %d", setting->name,
                            setting->min, setting->max)
            .ptr;
    }
    if (value.len > VALUE_MAX_BYTES) {
        return arena_printf(arena, "%s holds %d bytes at most", setting->name, VALUE_MAX_BYTES).ptr;
    }
    while (setting->takes_word && value.len) {
        struct str word = str_cut(&value, ' ');
        if (!setting->takes_word(arena, word)) {
            return arena_printf(arena, "%s cannot hold \"%.*s\": it takes %s", setting->name,
                                STR_FMT(word), setting->words)
                .ptr;
        }
    }
    return NULL;
}

static void change(struct db *db, const struct setting *setting, struct str value)
{
    db_select(db, "SELECT FROM settings FOR UPDATE");
    struct str old = current_value(db, setting);
    if (str_eq(old, value)) {
        return;
    }
    if (setting->rules_grants) {
        grants_settle(db, UUID_NIL);
    }
    db_query(db, setting->write_sql, db_text(value));
    struct str detail = arena_printf(db->arena, "%s is \"%.*s\", was \"%.*s\"", setting->name,
                                     STR_FMT(value), STR_FMT(old));
    event_record(db, &(struct event){"settings.changed", .detail = detail});
}

const char *settings_set(struct db *db, struct str name, struct str value)
{
    struct buf names = {.arena = db->arena};
    value = tidy(db->arena, value);
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings);
         setting++) {
        if (str_is_nocase(name, setting->name)) {
            const char *problem = check(db->arena, setting, value);
            if (!problem) {
                change(db, setting, value);
            }
            return problem;
        }
        buf_printf(&names, " %s", setting->name);
    }
    return arena_printf(db->arena, "there is no setting \"%.*s\"; there are:%.*s", STR_FMT(name),
                        STR_FMT(buf_str(&names)))
        .ptr;
}
