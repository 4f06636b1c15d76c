/*
 * Exports, oldest call first. Each piece is a short job of its own, made when the client has taken
 * the last one, so a slow download holds no thread, no connection and no more than one piece.
 */
#include "base/clock.h"
#include "console/ledger_filter.h"
#include "console/routes.h"

/* Each piece is planned afresh, over every day's partition. */
#define PIECE_BYTES ((size_t)1 << 20)
/* The most calls that one statement reads, however few of them match. */
#define WINDOW_CALLS 50000

typedef void call_writer(struct buf *out, const struct json *record);

struct download {
    struct db_job job;
    struct web_call *call;
    call_writer *write_call;
    struct activity_filter window; /* it starts at the next call */
    int64_t end_us;
    struct buf piece;
    const char *problem;
};

static void write_line(struct buf *out, const struct json *record)
{
    json_write(out, record);
    buf_putc(out, '\n');
}

/* A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first. */
static void write_cell(struct buf *out, struct str text)
{
    struct str visible = str_trim(text);
    bool is_formula = visible.len && strchr("=+-@", visible.ptr[0]);
    buf_puts(out, is_formula ? "\"'" : "\"");
    for (const char *quote; (quote = str_find(text, STR("\"")));) {
        size_t len = (size_t)(quote - text.ptr) + 1;
        buf_add(out, str_head(text, len));
        buf_putc(out, '"');
        text = str_skip(text, len);
    }
    buf_add(out, text);
    buf_putc(out, '"');
}

static void write_row(struct buf *out, const struct json *record)
{
    const struct field *field = activity_fields;
    JSON_EACH (value, record) {
        if (field++->type == FIELD_JSON) {
            write_cell(out, json_to_text(out->arena, value));
        } else if (json_is(value, JSON_STRING)) {
            write_cell(out, value->text);
        } else if (json_is(value, JSON_NUMBER)) {
            buf_add(out, value->text);
        }
        buf_puts(out, value->next ? "," : "\r\n");
    }
}

static void open_window(struct download *download, struct db *db)
{
    struct activity_filter *window = &download->window;
    struct db_rows edge = db_query(db,
                                   "SELECT at FROM ledger WHERE workspace_id = $1 "
                                   "AND at >= $2 AND at < $3 ORDER BY at OFFSET $4 LIMIT 1",
                                   db_uuid(window->workspace), db_time(window->since_us),
                                   db_time(download->end_us), db_int(WINDOW_CALLS));
    window->until_us = edge.count ? db_get_unix_us(edge, 0, 0) + 1 : download->end_us;
}

static void read_window(struct download *download, struct db *db)
{
    struct activity_filter *window = &download->window;
    activity_open(db, window);
    for (bool has_more = true; has_more && download->piece.len < PIECE_BYTES;) {
        struct arena *scratch = arena_new();
        struct json *records = activity_next(db, scratch, window);
        struct buf text = {.arena = scratch};
        JSON_EACH (record, records) {
            download->write_call(&text, record);
        }
        buf_add(&download->piece, buf_str(&text));
        has_more = records->count;
        if (!has_more) {
            window->since_us = window->until_us;
            window->first_id = 0;
        }
        arena_free(scratch);
    }
}

static void make_piece(struct db_job *job, struct db *db)
{
    struct download *download = (struct download *)job;
    if (web_still_admits(download->call, db)) {
        ledger_begin(db);
        if (download->window.since_us == download->window.until_us) {
            open_window(download, db);
        }
        read_window(download, db);
        db_commit(db);
    } else {
        download->problem = "the person may no longer see it";
    }
    if (db->failure) {
        download->problem = arena_printf(job->arena, "%s", db->message).ptr;
    }
}

static void ask_for_piece(struct link_request *request, void *data);

static void send_piece(struct db_job *job)
{
    struct download *download = (struct download *)job;
    struct link_request *request = download->call->request;
    struct arena *arena = job->arena;
    if (download->problem) {
        link_cut(request, download->problem);
    } else if (download->window.since_us >= download->end_us) {
        link_stream(request, buf_str(&download->piece), false);
    } else {
        link_stream(request, buf_str(&download->piece), true);
        link_when_taken(request, ask_for_piece, download);
    }
    arena_free(arena);
}

static void ask_for_piece(struct link_request *request, void *data)
{
    struct download *download = data;
    if (request->cancelled) {
        link_cut(request, "the client has gone, or the engine is stopping");
        return;
    }
    download->job = (struct db_job){.arena = arena_new(), .run = make_piece, .done = send_piece};
    download->piece = (struct buf){.arena = download->job.arena};
    if (!web_submit(WEB_LANE_REPORTS, &download->job)) {
        arena_free(download->job.arena);
        link_cut(request, "too many requests are waiting");
    }
}

static void start_stream(struct web_call *call)
{
    link_when_taken(call->request, ask_for_piece, call->carried);
}

static void begin(struct web_call *call, const char *type, struct str heading,
                  call_writer *write_call)
{
    struct ledger_view view;
    if (!ledger_read_view(call, &view)) {
        return;
    }
    int64_t now_us = clock_us(CLOCK_REALTIME);
    struct download *download = call->carried = ARENA_NEW(call->arena, struct download);
    download->call = call;
    download->write_call = write_call;
    download->end_us = view.filter.until_us < now_us ? view.filter.until_us : now_us;
    download->window = view.filter;
    download->window.until_us = view.filter.since_us;
    download->window.with_results = true;

    response_set(call->request, 200, type, heading);
    response_header(call->request, "Content-Disposition",
                    arena_printf(call->arena, "attachment; filename=\"%.*s-%s\"",
                                 STR_FMT(call->workspace.slug), call->route->path));
    call->request->response.more = true;
    call->stream = start_stream;
}

void ledger_export_csv(struct web_call *call)
{
    /* Without the byte order mark, Excel does not read UTF-8. */
    struct buf heading = {.arena = call->arena};
    buf_puts(&heading, "\xEF\xBB\xBF");
    for (const struct field *field = activity_fields; field->name; field++) {
        buf_printf(&heading, "%s%s", field->name, field[1].name ? "," : "\r\n");
    }
    begin(call, "text/csv; charset=utf-8", buf_str(&heading), write_row);
}

void ledger_export_lines(struct web_call *call)
{
    begin(call, "application/jsonl", STR(""), write_line);
}
