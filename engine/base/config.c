#include "base/config.h"

#include "base/address.h"
#include "base/buf.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#define CONFIG_MAX_BYTES 65536
#define DEFAULT_WORKERS 4
#define MAX_WORKERS 64

/* Messages never quote a value or a whole line: either may hold a password. */
struct parser {
    struct arena *arena;
    struct config *config;
    struct section_reader sections;
    uint32_t seen; /* a bit for each key */
    const char *problem;
};

static const struct config *_Atomic published;

static bool is_url(struct str value)
{
    return str_starts(value, "postgres://") || str_starts(value, "postgresql://");
}

static const char *resolve(const struct parser *parser, struct str path)
{
    return section_path(&parser->sections, path).ptr;
}

/* libpq would take part of such a password for the host or port, and quote it in its errors. */
static bool has_unescaped_password(struct str url)
{
    const char *start = str_find(url, STR("//")) + 2;
    const char *at = memrchr(url.ptr, '@', url.len);
    struct str before = {start, at ? (size_t)(at - start) : 0};
    return str_find(before, STR(":")) && (str_find(before, STR("@")) || str_find(before, STR("/")));
}

static const char *set_url(struct parser *parser, struct str value)
{
    if (is_url(value) && has_unescaped_password(value)) {
        return "in a user name or password, write @ as %40 and / as %2F";
    }
    parser->config->database_url = arena_copy(parser->arena, value).ptr;
    return NULL;
}

static const char *set_socket(struct parser *parser, struct str value)
{
    if (str_starts(value, "unix:")) {
        return "socket is a plain path: leave out unix:";
    }
    parser->config->socket = resolve(parser, value);
    if (strlen(parser->config->socket) >= sizeof(((struct sockaddr_un *)NULL)->sun_path)) {
        return "a socket's full path can have at most 107 bytes";
    }
    return NULL;
}

static const char *set_socket_group(struct parser *parser, struct str value)
{
    parser->config->socket_group = arena_copy(parser->arena, value).ptr;
    return NULL;
}

static const char *set_key_file(struct parser *parser, struct str value)
{
    parser->config->key_file = resolve(parser, value);
    return NULL;
}

static const char *set_count(struct parser *parser, const char *name, struct str value, int most,
                             int *count)
{
    int64_t number = 0;
    if (!str_to_int(value, &number) || number < 1 || number > most) {
        return arena_printf(parser->arena, "%s must be a number from 1 to %d", name, most).ptr;
    }
    *count = (int)number;
    return NULL;
}

static const char *set_workers(struct parser *parser, struct str value)
{
    return set_count(parser, "workers", value, MAX_WORKERS, &parser->config->workers);
}

static const char *set_processes(struct parser *parser, struct str value)
{
    return set_count(parser, "processes", value, CONFIG_MAX_PROCESSES, &parser->config->processes);
}

static const char *set_ca_bundle(struct parser *parser, struct str value)
{
    const char *path = resolve(parser, value);
    parser->config->outbound.ca_bundle = path;
    return access(path, R_OK) == 0
               ? NULL
               : arena_printf(parser->arena, "cannot read ca_bundle: %s", strerror(errno)).ptr;
}

static const char *set_proxy(struct parser *parser, struct str value)
{
    parser->config->outbound.proxy = arena_copy(parser->arena, value).ptr;
    return str_is_nocase(str_head(value, strlen("http://")), "http://") ||
                   str_is_nocase(str_head(value, strlen("https://")), "https://")
               ? NULL
               : "proxy is a URL such as http://proxy.example.com:3128";
}

static bool is_host_or_range(const char *word)
{
    struct address_range range;
    bool is_name = !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789.-_")] &&
                   word[strspn(word, "0123456789.")] && word[0] != '.';
    return is_name || address_range_parse(str_from(word), &range);
}

static const char *set_allowed(struct parser *parser, struct str value,
                               enum outbound_purpose purpose)
{
    struct arena *arena = parser->arena;
    struct str list = section_words(arena, text_lower_ascii(arena, value));
    for (struct str rest = list; rest.len;) {
        if (!is_host_or_range(arena_copy(arena, str_cut(&rest, ' ')).ptr)) {
            return "list host names, addresses or ranges such as 10.1.0.0/16, with no scheme, "
                   "port or wildcard";
        }
    }
    parser->config->outbound.allowed[purpose] = list;
    return NULL;
}

static const struct key {
    const char *section;
    const char *name;
    const char *(*set)(struct parser *parser, struct str value); /* NULL for a list of hosts */
    enum outbound_purpose purpose;
} keys[] = {
    {"database", "url", .set = set_url},
    {"engine", "socket", .set = set_socket},
    {"engine", "socket_group", .set = set_socket_group},
    {"engine", "key_file", .set = set_key_file},
    {"engine", "workers", .set = set_workers},
    {"engine", "processes", .set = set_processes},
    {"outbound", "ca_bundle", .set = set_ca_bundle},
    {"outbound", "proxy", .set = set_proxy},
    {"outbound", "allow_client_documents", .purpose = OUTBOUND_CLIENT_DOCUMENTS},
    {"outbound", "allow_client_keys", .purpose = OUTBOUND_CLIENT_KEYS},
    {"outbound", "allow_providers", .purpose = OUTBOUND_PROVIDERS},
    {"outbound", "allow_pages", .purpose = OUTBOUND_PAGES},
    {"outbound", "allow_webhooks", .purpose = OUTBOUND_WEBHOOKS},
    {"outbound", "allow_workspace_providers", .purpose = OUTBOUND_WORKSPACE_PROVIDERS},
};

static const char *unknown_key(const struct parser *parser, const char *section, const char *name)
{
    struct buf message = {.arena = parser->arena};
    section_name_unknown_key(&message, name);
    buf_printf(&message, *section ? "in [%s]" : "before any [section]%s", section);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        buf_printf(&message, "%s [%s] %s", i ? "," : "; the keys are", keys[i].section,
                   keys[i].name);
    }
    for (const struct section_kind *const *kind = parser->sections.kinds; *kind; kind++) {
        buf_printf(&message, "%s [%s%s]", kind == parser->sections.kinds ? ", and those of" : ",",
                   (*kind)->name, (*kind)->is_named ? " NAME" : "");
    }
    return arena_copy(parser->arena, buf_str(&message)).ptr;
}

/* A comment starts at a ; or # that follows white space and is not inside quotes. */
static struct str without_comment(struct str value)
{
    char quote = '\0';
    for (size_t i = 0; i < value.len; i++) {
        char c = value.ptr[i];
        bool follows_space = i && isspace((unsigned char)value.ptr[i - 1]);
        if (quote) {
            i += c == '\\';
            quote = c == quote ? '\0' : quote;
        } else if ((c == '"' || c == '\'') && (!i || follows_space || value.ptr[i - 1] == '=')) {
            quote = c;
        } else if ((c == ';' || c == '#') && (!i || follows_space)) {
            return str_trim(str_head(value, i));
        }
    }
    return value;
}

static struct str without_quotes(struct str value)
{
    bool is_quoted = value.len >= 2 && (value.ptr[0] == '"' || value.ptr[0] == '\'') &&
                     value.ptr[value.len - 1] == value.ptr[0];
    return is_quoted ? (struct str){value.ptr + 1, value.len - 2} : value;
}

static const char *set_key(struct parser *parser, const char *section, const char *name,
                           struct str value)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!str_is_nocase(str_trim(str_from(section)), keys[i].section) ||
            !str_is_nocase(str_from(name), keys[i].name)) {
            continue;
        }
        if (parser->seen & (1U << i)) {
            return arena_printf(parser->arena, "%s is set twice: keep one", name).ptr;
        }
        parser->seen |= 1U << i;
        if (!value.len) {
            return arena_printf(parser->arena, "%s has no value", name).ptr;
        }
        return keys[i].set ? keys[i].set(parser, value)
                           : set_allowed(parser, value, keys[i].purpose);
    }
    return section_kind_of(&parser->sections, str_from(section))
               ? section_set(&parser->sections, str_from(section), name, value)
               : unknown_key(parser, section, name);
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct parser *parser = context;
    parser->problem =
        set_key(parser, section, name, without_quotes(without_comment(str_from(value))));
    return !parser->problem;
}

static const char *parse_keys(struct parser *parser, struct str text)
{
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_max_line = CONFIG_MAX_BYTES + 3;

    int line = ini_parse_string(arena_copy(parser->arena, text).ptr, on_key, parser);
    if (!line) {
        return NULL;
    }
    return arena_printf(parser->arena, "%s:%d: %s", parser->config->path, line,
                        parser->problem ? parser->problem : "expected [section] or key = value")
        .ptr;
}

static const char *text_problem(struct str text)
{
    if (text.len > CONFIG_MAX_BYTES) {
        return "it is larger than 64 KiB";
    }
    if (memchr(text.ptr, '\0', text.len)) {
        return "it is UTF-16 or binary: save it as UTF-8";
    }
    if (str_find(text, STR("\r")) && !str_find(text, STR("\n"))) {
        return "its lines end in CR alone: save it with LF or CRLF";
    }
    return NULL;
}

static struct str folder_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    struct str folder = {path, slash ? (size_t)(slash + 1 - path) : 0};
    char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);
    if (current) {
        folder = arena_printf(arena, "%s/%.*s", current, STR_FMT(folder));
        free(current);
    }
    return folder;
}

const char *config_parse(struct arena *arena, const char *path, struct str text,
                         const struct section_kind *const *kinds, struct config *config)
{
    struct parser parser = {
        .arena = arena,
        .config = config,
        .sections = {.arena = arena, .kinds = kinds, .folder = folder_of(arena, path)}};
    *config = (struct config){
        .path = path,
        .socket = CONFIG_DEFAULT_SOCKET,
        .key_file = resolve(&parser, STR("ngx-mcp.key")),
        .workers = DEFAULT_WORKERS,
        .processes = 1,
    };
    const char *problem = text_problem(text);
    if (problem) {
        return arena_printf(arena, "%s: %s", path, problem).ptr;
    }
    problem = parse_keys(&parser, text);
    if (problem) {
        return problem;
    }
    config->sections = parser.sections.first;
    problem = config->database_url ? section_finish(&parser.sections)
                                   : "add url = postgresql://... under [database]";
    return problem ? arena_printf(arena, "%s: %s", path, problem).ptr : NULL;
}

const char *config_load(struct arena *arena, const char *path,
                        const struct section_kind *const *kinds, struct config *config)
{
    struct str text;
    int error = file_read_small(arena, path, CONFIG_MAX_BYTES, &text);
    if (error) {
        return arena_printf(arena, "cannot read %s: %s%s", path, strerror(error),
                            error == ENOENT ? "; name the file with --config or NGX_MCP_CONFIG, "
                                              "or make it with `ngx-mcp init`"
                                            : "")
            .ptr;
    }
    return config_parse(arena, path, text, kinds, config);
}

static const struct section *find_from(const struct section *section,
                                       const struct section_kind *kind, struct str name)
{
    while (section && (section->kind != kind || (name.ptr && !str_eq(section->name, name)))) {
        section = section->next;
    }
    return section;
}

const void *config_section(const struct config *config, const struct section_kind *kind,
                           struct str name)
{
    return find_from(config->sections, kind, name);
}

const void *config_next(const void *section)
{
    const struct section *head = section;
    return find_from(head->next, head->kind, STR_NONE);
}

const struct config *config_now(void)
{
    return published;
}

void config_publish(const struct config *config)
{
    published = config;
}
