/* Tools read only the copy in Postgres, so no caller can cause a request, or wait for one. */
#include "skills/remote.h"

#include "accounts/workspace.h"
#include "base/clock.h"
#include "base/embed.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/url.h"
#include "db/pipeline.h"
#include "db/table.h"
#include "html/address.h"
#include "net/climb.h"
#include "net/fetch.h"
#include "pages/path.h"
#include "skills/catalogue.h"

#define DEFAULT_AUDIT_SECONDS 3600
#define MAX_AUDIT_SECONDS (30L * 86400)
#define REFRESH_SECONDS 600
#define MAX_FILES 200
#define MAX_INDEX_BYTES 131072
#define MAX_REDIRECTS 3
#define FETCH_MS 5000
#define JOB_MS 2000

EMBED(remote_index_sql, "engine/skills/remote_index.sql");

struct skills_section {
    struct section section;
    struct str catalogue;
    int64_t audit_time;
};

static struct db_pipeline *writing;

/* Whether the URL lies below the folder however a server reads its path. */
static bool remote_holds(struct arena *arena, struct str folder, struct str url)
{
    struct url outer;
    struct url inner;
    if (!url_parse(arena, folder, &outer) || !url_parse(arena, url, &inner)) {
        return false;
    }
    struct str path = str_cut(&inner.after_port, '?');
    return str_eq(outer.origin, inner.origin) &&
           str_eq(str_head(path, outer.after_port.len), outer.after_port) && !path_may_climb(path);
}

static const char *check(struct arena *arena, struct section *section)
{
    struct skills_section *settings = (struct skills_section *)section;
    if (settings->audit_time > MAX_AUDIT_SECONDS) {
        return "audit_time is 30d at most";
    }
    struct str given = settings->catalogue;
    if (!given.ptr) {
        return NULL;
    }
    settings->catalogue = arena_printf(arena, "%s%s", given.ptr, str_ends(given, "/") ? "" : "/");
    bool is_folder = !str_find(given, STR("?")) && !str_ends(given, ".json") &&
                     remote_holds(arena, settings->catalogue, settings->catalogue);
    return is_folder ? NULL
                     : "catalogue is the URL of the folder that holds index.json, with no query or "
                       "dot segment";
}

static const struct section_key keys[] = {
    SECTION_KEY(struct skills_section, catalogue, SECTION_URL),
    SECTION_KEY(struct skills_section, audit_time, SECTION_SECONDS),
    {0},
};

const struct section_kind skills_section = {
    .name = "skills", .size = sizeof(struct skills_section), .keys = keys, .check = check};

struct str remote_catalogue(void)
{
    const struct skills_section *settings = config_section(config_now(), &skills_section, STR_NONE);
    return settings ? settings->catalogue : STR_NONE;
}

int64_t skills_audit_seconds(void)
{
    const struct skills_section *settings = config_section(config_now(), &skills_section, STR_NONE);
    return settings && settings->audit_time ? settings->audit_time : DEFAULT_AUDIT_SECONDS;
}

static struct str resolve(struct arena *arena, struct str base, struct str reference)
{
    struct str url = address_resolve(arena, address_base(arena, base), reference);
    return str_cut(&url, '#');
}

struct download {
    struct str text;
    const char *problem;
    bool may_pass; /* the problem says nothing of the file, so the last copy stays */
};

static struct download read_response(struct arena *arena, const struct fetch_response *response)
{
    int status = response->status;
    if (status != 200) {
        return (struct download){.problem = arena_printf(arena, "the status is %d", status).ptr,
                                 .may_pass = status != 404 && status != 410};
    }
    if (!text_is_storable(response->body)) {
        return (struct download){.problem = "it is not UTF-8 text"};
    }
    return (struct download){.text = text_without_bom(response->body)};
}

static struct download download(struct arena *arena, struct str folder, struct str url,
                                size_t max_bytes)
{
    int64_t deadline_ms = clock_monotonic_ms() + FETCH_MS;
    for (int hop = 0; hop <= MAX_REDIRECTS; hop++) {
        if (!remote_holds(arena, folder, url)) {
            return (struct download){.problem = "it leads out of the catalogue's folder"};
        }
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        struct fetch_request request = {.purpose = OUTBOUND_PROVIDERS,
                                        .url = url,
                                        .trusted = folder,
                                        .shows_redirects = true,
                                        .timeout_ms = left_ms > 0 ? (int)left_ms : 1,
                                        .max_bytes = max_bytes};
        struct fetch_response response;
        const char *problem = fetch(arena, &config_now()->outbound, &request, &response);
        if (problem) {
            return (struct download){.problem = problem, .may_pass = true};
        }
        struct str location = fetch_header(arena, &response, "location");
        if (response.status / 100 != 3 || !location.ptr) {
            return read_response(arena, &response);
        }
        url = resolve(arena, url, location);
    }
    return (struct download){.problem = "it redirects too often"};
}

static void warn(struct arena *arena, struct str file, const char *problem)
{
    log_warn("[skills] did not take \"%.*s\" from its catalogue: %s",
             STR_FMT(text_printable(arena, str_head(file, PATH_MAX_BYTES))), problem);
}

/* The file's name without .md, or its folder's for NAME/SKILL.md. Absent unless it is plain. */
static struct str name_of(struct arena *arena, struct str url)
{
    struct str path = str_cut(&url, '?');
    struct str name = str_last_segment(path);
    name = str_is_nocase(name, "SKILL.md") ? str_last_segment(path_folder(path))
                                           : str_head(name, name.len - path_extension_length(name));
    return workspace_slug(arena, name);
}

static void list_kind(struct db_table *files, struct str folder, enum entry_kind kind,
                      const struct json *index)
{
    struct arena *arena = files->cells.arena;
    JSON_EACH (item, json_get(index, entry_kind_name(kind))) {
        struct str url = resolve(arena, folder, json_text(item));
        struct str name = url.len ? name_of(arena, url) : STR_NONE;
        if (!name.ptr || entry_is_built_in(kind, name)) {
            warn(arena, json_text(item),
                 "a name has only letters, digits, - and _, and is not built in");
        } else {
            db_table_add(files, db_text(str_from(entry_kind_name(kind))), db_text(name),
                         db_text(url));
        }
    }
}

static const char *check_index(const struct json *index)
{
    size_t lists = 0;
    size_t count = 0;
    JSON_EACH (member, index) {
        if (member->type == JSON_ARRAY &&
            (str_is(member->key, "skills") || str_is(member->key, "widgets"))) {
            lists++;
            count += member->count;
        }
    }
    return !lists ? "it must be a JSON object with the array \"skills\", \"widgets\" or both"
           : count > MAX_FILES ? "it may list 200 files at most"
                               : NULL;
}

static enum job_outcome fetch_index(struct db *db, struct str subject)
{
    (void)subject;
    struct arena *arena = db->arena;
    struct str folder = remote_catalogue();
    if (!folder.ptr) {
        return JOB_DONE;
    }
    struct download got =
        download(arena, folder, resolve(arena, folder, STR("index.json")), MAX_INDEX_BYTES);
    const struct json *index = got.problem ? NULL : json_parse(arena, got.text, &got.problem);
    const char *problem = index ? check_index(index) : got.problem;
    if (problem) {
        warn(arena, STR("index.json"), problem);
        return JOB_DONE;
    }
    struct db_table files = {.cells.arena = arena};
    list_kind(&files, folder, ENTRY_SKILL, index);
    list_kind(&files, folder, ENTRY_WIDGET, index);
    db_query(db, remote_index_sql, db_text(folder), db_texts(&files, 0), db_texts(&files, 1),
             db_texts(&files, 2));
    job_enqueue(db, &catalogue_files_job, STR(""), 0);
    return JOB_DONE;
}

static enum job_outcome fetch_files(struct db *db, struct str subject)
{
    (void)subject;
    struct str folder = remote_catalogue();
    for (int64_t end_ms = clock_monotonic_ms() + JOB_MS; clock_monotonic_ms() < end_ms;) {
        struct db_rows due =
            db_query(db, "SELECT url FROM catalogue_files WHERE catalogue = $1 AND is_due LIMIT 1",
                     db_text(folder));
        if (!due.count) {
            return JOB_DONE;
        }
        struct str url = db_get_text(due, 0, 0);
        struct download got = download(db->arena, folder, url, ENTRY_MAX_BYTES);
        if (got.problem) {
            warn(db->arena, name_of(db->arena, url), got.problem);
        }
        db_query(db,
                 "UPDATE catalogue_files SET is_due = false, body = CASE WHEN $3 THEN body ELSE $4 "
                 "END WHERE catalogue = $1 AND url = $2",
                 db_text(folder), db_text(url), db_bool(got.may_pass), db_text(got.text));
    }
    return JOB_AGAIN;
}

const struct job_kind catalogue_index_job = {
    .name = "catalogue index", .run = fetch_index, .period_s = REFRESH_SECONDS, .is_slow = true};
const struct job_kind catalogue_files_job = {
    .name = "catalogue files", .run = fetch_files, .is_slow = true};

void remote_start(struct db_pipeline *writes)
{
    writing = writes;
}

void remote_reload(const struct config *config)
{
    if (config_section(config, &skills_section, STR_NONE)) {
        db_pipeline_send(writing, "INSERT INTO jobs (kind) VALUES ('catalogue index')", NULL, 0,
                         NULL, NULL);
    }
}
