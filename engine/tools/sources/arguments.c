#include "tools/sources/arguments.h"

#include "base/text.h"
#include "base/when.h"
#include "pages/path.h"
#include "sources/sync.h"
#include "tools/pages/writing.h"

#define MIN_PERIOD_S 300
#define LISTED_PROBLEMS 5

bool argument_url(struct call *call, struct location *location)
{
    if (!location_read(call->arena, STR_NONE, call_text(call, "url"), location)) {
        call_refuse(call, "invalid_arguments",
                    "`url` must be a whole http or https URL of %d bytes at most, with no user "
                    "name or password, and its host in ASCII (xn--).",
                    LOCATION_MAX_BYTES);
    }
    return !call->refusal;
}

bool argument_token(struct call *call)
{
    if (!call->refusal && !text_is_visible_ascii(str_trim(call_text(call, "token")))) {
        call_refuse(call, "invalid_arguments", "`token` must be the token alone, in ASCII.");
    }
    return !call->refusal;
}

bool argument_source(struct call *call, struct db *db, struct str name)
{
    struct source *source = outing_source(call);
    *source = source_by_name(db, call->workspace.id, name);
    if (uuid_is_nil(source->id)) {
        call_refuse(call, "not_found", "There is no such source. list_sources names them.");
    }
    return !call->refusal;
}

bool argument_active_source(struct call *call, struct db *db, struct str name)
{
    if (argument_source(call, db, name) && !outing_source(call)->is_backed) {
        call_refuse(call, "source_paused",
                    "The connection that set this source up has ended or lost its rights. An "
                    "owner can adopt the source in the console.");
    }
    return !call->refusal;
}

static bool read_schedule(struct call *call, int64_t *period_s)
{
    struct str text = call_text(call, "schedule");
    text = str_is(text, "hourly")   ? STR("1h")
           : str_is(text, "daily")  ? STR("1d")
           : str_is(text, "weekly") ? STR("1w")
                                    : text;
    if (str_is(text, "manual")) {
        *period_s = 0;
    } else if (text.ptr && (!when_parse_duration(text, period_s) || *period_s < MIN_PERIOD_S)) {
        call_refuse(call, "invalid_arguments",
                    "`schedule` must be manual, or a period of 5m or more, such as 30m, 6h or 1d.");
    }
    return !call->refusal;
}

/* Absent if the source is not to be mirrored. */
static bool read_folder(struct call *call, const struct source *source, struct str *folder)
{
    const struct json *mirror = json_get(call->arguments, "mirror");
    struct str given = call_text(call, "mirror_to");
    const char *problem = given.ptr ? path_of_page(call->arena, given, &given) : NULL;
    *folder = json_is(mirror, JSON_FALSE)  ? STR_NONE
              : given.ptr                  ? given
              : source->mirror_to.ptr      ? source->mirror_to
              : json_is(mirror, JSON_TRUE) ? source->name
                                           : STR_NONE;
    struct str schedule = call_text(call, "schedule");
    if (problem) {
        call_refuse(call, "invalid_arguments", "`mirror_to` %s.", problem);
    } else if (!folder->ptr && (given.ptr || call_bool(call, "sync") ||
                                (schedule.ptr && !str_is(schedule, "manual")))) {
        call_refuse(call, "invalid_arguments",
                    "`mirror_to`, `schedule` and `sync` are for a mirror. Pass `mirror`: true.");
    }
    return !call->refusal;
}

bool arguments_set_mirror(struct call *call, struct db *db, const struct source *source)
{
    struct db_value id = db_uuid(source->id);
    struct str folder;
    int64_t period_s = source->period_s;
    if (!read_folder(call, source, &folder) || !read_schedule(call, &period_s)) {
        return false;
    }
    if (!folder.ptr) {
        struct page_author author = author_of(call);
        source_release(db, source, call_bool(call, "delete_pages") ? &author : NULL);
        return true;
    }
    bool moves = !str_eq(folder, source->mirror_to);
    if (moves) {
        db_query(db, "DELETE FROM source_items WHERE source_id = $1", id);
        db_query(db,
                 "UPDATE sources SET mirror_to = $2, run = run + 1, is_syncing = false"
                 " WHERE id = $1",
                 id, db_text(folder));
    }
    if (period_s != source->period_s) {
        db_query(db,
                 "UPDATE sources SET period_s = nullif($2, 0), due_at = CASE"
                 " WHEN is_syncing OR wants_again THEN due_at"
                 " ELSE finished_at + nullif($2, 0) * interval '1 second' END WHERE id = $1",
                 id, db_int(period_s));
    }
    if (moves || call_bool(call, "sync")) {
        sync_request(db, source);
    }
    /* A mirror that exists may sync, to learn that its repository is public again. */
    if (moves && sources_exposed(db, source->workspace, source->id).ptr) {
        call_refuse(call, "forbidden", "%s It must be connected without `mirror` first.",
                    SOURCE_IS_EXPOSED);
    }
    return !call->refusal;
}

void return_source(struct call *call, struct db *db, const struct source *source)
{
    struct json *list = sources_describe(db, call->workspace.id, source->id, LISTED_PROBLEMS);
    struct json *result = call_return_untrusted_json(call);
    JSON_EACH (member, json_first(list)) {
        json_push(result, json_share(call->arena, member));
    }
}
