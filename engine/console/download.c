#include "console/download.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "console/range.h"
#include "files/confine.h"
#include "files/lane.h"
#include "files/sharing.h"
#include "gate/lease.h"
#include "web/reply.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define PIECE_BYTES ((int64_t)256 << 10)
/* Each piece costs several turns of three processes, so they are larger while downloads are few. */
#define LARGE_PIECE_BYTES ((int64_t)960 << 10)
#define FEW_DOWNLOADS 8
#define MAX_DOWNLOADS 256
#define MAX_PER_SUBJECT 32
/* Expiry and signing out are no revocations, so rights are also asked for this often. */
#define RECHECK_MS 2000

struct download {
    struct db_job job;
    struct web_call *call;
    struct download_order order;
    struct share share;
    LIST_ENTRY(download) others;

    int error; /* of the first look at the file */
    struct stat status;
    struct byte_range range; /* what is yet to be sent */
    struct piece *piece;     /* read, and waiting for the client or for rights */

    bool is_allowed;
    int64_t checked_ms;
    uint64_t epoch; /* with the counter, the last revocation that had come before the check */
    uint64_t counter;
};

/* The file is opened for each piece, so no descriptor is left to close on a mount that hangs. */
struct piece {
    struct lane_job job;
    struct download *download;
    struct share share;
    struct str path;
    struct byte_range range;
    int error;
    struct stat status;
    struct str bytes;
};

static LIST_HEAD(, download) downloads;
static size_t download_count;

static void read_piece(struct lane_job *job, int root)
{
    struct piece *piece = (struct piece *)job;
    SCOPED_FD fd =
        root < 0 ? -EIO : confine_open(job->share, root, piece->path, O_RDONLY, &piece->status);
    piece->error = fd < 0 ? -fd : S_ISREG(piece->status.st_mode) ? 0 : ENOENT;
    if (!piece->error && piece->range.end) {
        piece->error = file_read_at(job->arena, fd, piece->range.first,
                                    (size_t)(piece->range.end - piece->range.first), &piece->bytes);
        /* Afterwards, so that a change during the read shows. */
        fstat(fd, &piece->status);
    }
}

static void submit_piece(struct download *download, struct byte_range range,
                         void (*done)(struct lane_job *job, enum lane_outcome outcome))
{
    struct arena *arena = arena_new();
    struct piece *piece = ARENA_NEW(arena, struct piece);
    piece->job.arena = arena;
    piece->job.share = &piece->share;
    piece->job.run = read_piece;
    piece->job.done = done;
    piece->download = download;
    piece->share = share_copy(arena, &download->share);
    piece->path = arena_copy(arena, download->order.path);
    piece->range = range;
    lane_submit(&piece->job);
}

static void free_piece(struct piece *piece, enum lane_outcome outcome)
{
    if (outcome != LANE_ABANDONED) {
        arena_free(piece->job.arena);
    }
}

static struct db_rows ask_rights(const struct download *download, struct db *db)
{
    const struct download_order *order = &download->order;
    return db_query(db, order->sql, db_uuid(order->subject), db_uuid(order->object));
}

static void read_ahead(struct download *download);

static void send_piece(struct download *download, struct piece *piece)
{
    struct link_request *request = download->call->request;
    if (!link_has_room(request, piece->bytes.len)) {
        link_cut(download->call->request, "nginx has fallen too far behind");
        return;
    }
    download->range.first = piece->range.end;
    bool has_more = download->range.first < download->range.end;
    link_stream(request, piece->bytes, has_more);
    if (has_more) {
        read_ahead(download);
    }
}

static void recheck(struct db_job *job, struct db *db)
{
    struct download *download = (struct download *)job;
    const struct web_call *call = download->call;
    struct db_rows row = ask_rights(download, db);
    struct share share = share_from_row(row, 0);
    download->is_allowed = row.count && !path_is_hidden(&share, download->order.path) &&
                           (!web_needs_sign_in(call->route) || web_still_admits(call, db));
}

static void after_recheck(struct db_job *job)
{
    struct download *download = (struct download *)job;
    struct piece *piece = download->piece;
    if (download->is_allowed) {
        send_piece(download, piece);
    } else {
        link_cut(download->call->request, "it is no longer allowed, or that cannot be checked");
    }
    free_piece(piece, LANE_DONE);
}

static void send_if_allowed(struct link_request *request, void *data)
{
    struct download *download = data;
    struct piece *piece = download->piece;
    if (request->cancelled) {
        free_piece(piece, LANE_DONE);
        link_cut(download->call->request, "the client has gone, or the engine is stopping");
        return;
    }
    const struct revoked *news = lease_revocations();
    if (lease_is_held() && news->epoch == download->epoch && news->counter == download->counter &&
        clock_monotonic_ms() - download->checked_ms < RECHECK_MS) {
        send_piece(download, piece);
        free_piece(piece, LANE_DONE);
        return;
    }
    download->epoch = news->epoch;
    download->counter = news->counter;
    download->checked_ms = clock_monotonic_ms();
    download->is_allowed = false;
    download->job = (struct db_job){piece->job.arena, recheck, .done = after_recheck};
    if (!web_submit(WEB_LANE_MAIN, &download->job)) {
        after_recheck(&download->job);
    }
}

static bool is_version(const struct stat *status, int64_t bytes, int64_t time_ns)
{
    return status->st_size == bytes && modified_ns(status) == time_ns;
}

static void on_piece(struct lane_job *job, enum lane_outcome outcome)
{
    struct piece *piece = (struct piece *)job;
    struct download *download = piece->download;
    const char *problem = NULL;
    if (outcome != LANE_DONE || piece->error) {
        problem = "the file cannot be read";
    } else if (!is_version(&piece->status, download->status.st_size,
                           modified_ns(&download->status)) ||
               (int64_t)piece->bytes.len != piece->range.end - piece->range.first) {
        problem = "the file has changed";
    }
    if (problem) {
        free_piece(piece, outcome);
        link_cut(download->call->request, problem);
    } else {
        download->piece = piece;
        link_when_taken(download->call->request, send_if_allowed, download);
    }
}

static void read_ahead(struct download *download)
{
    struct byte_range range = download->range;
    int64_t most = download_count > FEW_DOWNLOADS ? PIECE_BYTES : LARGE_PIECE_BYTES;
    range.end = range.end - range.first > most ? range.first + most : range.end;
    submit_piece(download, range, on_piece);
}

static void start_stream(struct web_call *call)
{
    struct download *download = call->carried;
    if (download->range.first == download->range.end) {
        link_stream(call->request, STR(""), false);
    } else {
        read_ahead(download);
    }
}

/* RFC 6266: a plain name for old clients, then the real one. */
static struct str disposition(struct arena *arena, struct str name)
{
    struct buf value = {.arena = arena};
    buf_puts(&value, "attachment; filename=\"");
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        buf_putc(&value, c >= ' ' && c < 0x7f && !strchr("\"\\%;", c) ? c : '_');
    }
    buf_puts(&value, "\"; filename*=UTF-8''");
    form_encode(&value, name);
    return buf_str(&value);
}

static void record(const struct download *download)
{
    struct web_call *call = download->call;
    struct str address = call->request->http.address;
    char text[INET6_ADDRSTRLEN];
    const char *shown = address.len ? inet_ntop(address.len == 4 ? AF_INET : AF_INET6, address.ptr,
                                                text, sizeof text)
                                    : NULL;
    db_query(call->db,
             "INSERT INTO share_downloads (request_id, email, address, first_byte, bytes) "
             "VALUES ($1, $2, $3, $4, $5)",
             db_uuid(download->order.subject),
             db_text(web_needs_sign_in(call->route) ? call->session.email : STR_NONE),
             db_text(str_from(shown)), db_int(download->range.first),
             db_int(download->range.end - download->range.first));
}

static void begin(struct download *download)
{
    struct web_call *call = download->call;
    struct link_request *request = call->request;
    struct arena *arena = call->arena;
    struct byte_range *range = &download->range;
    int64_t size = download->status.st_size;
    struct str etag = arena_printf(arena, "\"%.*s\"", STR_FMT(item_etag(arena, &download->status)));
    struct str condition = request_header(request, "if-range", NULL);
    bool may_resume = !condition.ptr || str_eq(condition, etag);
    unsigned status =
        range_parse(may_resume ? request_header(request, "range", NULL) : STR_NONE, size, range);
    if (status == 416) {
        reply_refuse(call, 416, NULL, "That range lies beyond the end of the file.");
        response_header(request, "Content-Range", arena_printf(arena, "bytes */%" PRId64, size));
        return;
    }
    response_set(request, status, "application/octet-stream", STR(""));
    response_header(request, "Content-Disposition",
                    disposition(arena, str_last_segment(download->order.path)));
    response_header(request, "Content-Length",
                    arena_printf(arena, "%" PRId64, range->end - range->first));
    response_header(request, "Accept-Ranges", STR("bytes"));
    response_header(request, "ETag", etag);
    if (status == 206) {
        response_header(request, "Content-Range",
                        arena_printf(arena, "bytes %" PRId64 "-%" PRId64 "/%" PRId64, range->first,
                                     range->end - 1, size));
    }
    if (str_is(request->http.method, "HEAD")) {
        range->end = range->first;
    } else if (download->order.is_recorded) {
        record(download);
    }
    call->outcome = arena_printf(arena, "sending %" PRId64 " bytes from the share %.*s",
                                 range->end - range->first, STR_FMT(download->share.name));
    request->response.more = true;
    call->stream = start_stream;
}

static void answer(struct web_call *call)
{
    struct download *download = call->carried;
    const struct download_order *order = &download->order;
    int error = download->error;
    if (error == EAGAIN || error == EIO || error == ESTALE) {
        reply_unavailable(call, "the share does not answer, or has too many downloads");
    } else if (error) {
        reply_refuse(call, 404, NULL, "The file is no longer there, or cannot be read.");
    } else if (order->is_pinned &&
               !is_version(&download->status, order->bytes, order->modified_ns)) {
        reply_refuse_with_advice(call, 410, "The file has changed since it was offered.",
                                 "Ask for it to be shared again.");
    } else {
        begin(download);
    }
}

static void on_first_look(struct lane_job *job, enum lane_outcome outcome)
{
    struct piece *piece = (struct piece *)job;
    struct download *download = piece->download;
    download->error = outcome == LANE_DONE ? piece->error : EAGAIN;
    if (!download->error) {
        download->status = piece->status;
    }
    free_piece(piece, outcome);
    web_resume(download->call, answer);
}

static void forget(void *data)
{
    struct download *download = data;
    LIST_REMOVE(download, others);
    download_count--;
}

static void look_at_file(struct web_call *call)
{
    struct download *download = call->carried;
    size_t alike = 0;
    const struct download *other;
    LIST_FOREACH (other, &downloads, others) {
        alike += uuid_eq(other->order.subject, download->order.subject);
    }
    if (download_count >= MAX_DOWNLOADS || alike >= MAX_PER_SUBJECT) {
        download->error = EAGAIN;
        web_resume(call, answer);
        return;
    }
    LIST_INSERT_HEAD(&downloads, download, others);
    download_count++;
    arena_on_free(call->arena, forget, download);
    submit_piece(download, (struct byte_range){0}, on_first_look);
}

void download_refuse(struct web_call *call)
{
    reply_refuse_with_advice(call, 404, "This link is wrong, has expired or has been withdrawn.",
                             "Ask for a new one.");
}

void download_serve(struct web_call *call, const struct download_order *order)
{
    struct download *download = call->carried = ARENA_NEW(call->arena, struct download);
    download->call = call;
    download->order = *order;
    struct db_rows row = ask_rights(download, call->db);
    if (row.count) {
        download->share = share_from_row(row, 0);
        call->detour = look_at_file;
    } else {
        download_refuse(call);
    }
}
