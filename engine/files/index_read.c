/* Reads the files that wait, and hands their names, fields and text to the search index. */
#include "base/clock.h"
#include "base/embed.h"
#include "base/encoding.h"
#include "base/file.h"
#include "db/table.h"
#include "extract/extract.h"
#include "files/confine.h"
#include "files/indexer.h"
#include "search/search.h"

#include <fcntl.h>

#define FILES_PER_JOB 500
#define TEXT_PER_FILE ((size_t)2 << 20)
#define TEXT_PER_JOB ((size_t)1 << 20)
#define JOB_MS 1000

EMBED(files_index_waiting_sql, "engine/files/index_waiting.sql");

struct reading {
    struct str path;
    struct str text;
    const char *coverage;
};

struct reading_job {
    struct lane_job job;
    struct reading *files;
    size_t count;
    size_t done;
};

static const char *read_document(struct lane_job *job, struct reading *file, int fd,
                                 const struct stat *status, const char *format)
{
    lane_expect(job, EXTRACT_SECONDS);
    struct extracted found = extract_once(job->arena, format, fd, status, TEXT_PER_FILE);
    file->text = found.text;
    return found.error                    ? (strcmp(found.error, "no_text") ? "failed" : "name")
           : found.text.len < found.total ? "start"
                                          : "whole";
}

static const char *read_file(struct lane_job *job, int root, struct reading *file)
{
    struct stat status;
    struct str bytes;
    struct text_form form;
    SCOPED_FD fd = confine_open(job->share, root, file->path, O_RDONLY, &status);
    if (fd < 0 || !S_ISREG(status.st_mode)) {
        return "failed";
    }
    size_t size = (size_t)status.st_size < TEXT_PER_FILE ? (size_t)status.st_size : TEXT_PER_FILE;
    if (file_read_at(job->arena, fd, 0, size < SNIFF_BYTES ? size : SNIFF_BYTES, &bytes) != 0) {
        return "failed";
    }
    const char *format = extract_format(str_last_segment(file->path), bytes);
    if (format) {
        return read_document(job, file, fd, &status, format);
    }
    if (!text_sniff(bytes, &form)) {
        return "name";
    }
    if (size > bytes.len && file_read_at(job->arena, fd, 0, size, &bytes) != 0) {
        return "failed";
    }
    bool is_whole = size == (size_t)status.st_size;
    file->text = text_decode(job->arena, &form, str_skip(bytes, form.mark_bytes), is_whole).text;
    return is_whole ? "whole" : "start";
}

static void read_files(struct lane_job *job, int root)
{
    struct reading_job *reading = (struct reading_job *)job;
    int64_t end_ms = clock_monotonic_ms() + JOB_MS;
    for (size_t bytes = 0; root >= 0 && reading->done < reading->count && bytes < TEXT_PER_JOB &&
                           lane_beat(job) && (!reading->done || clock_monotonic_ms() < end_ms);) {
        struct reading *file = &reading->files[reading->done++];
        file->coverage = read_file(job, root, file);
        bytes += file->text.len;
    }
}

static struct search_chunk *chunks_of(struct arena *arena, struct str fields, struct str text)
{
    struct search_chunk *first = NULL;
    search_add_chunks(arena, search_add_chunks(arena, &first, STR("Fields"), fields), STR(""),
                      text);
    if (!first) {
        first = ARENA_NEW(arena, struct search_chunk);
        *first = (struct search_chunk){.heading_path = STR(""), .text = STR("")};
    }
    return first;
}

static void store(struct indexer *indexer, struct db_rows rows, const struct reading_job *reading)
{
    struct db *db = indexer->db;
    struct search_document *documents = arena_calloc(db->arena, reading->done, sizeof *documents);
    struct db_table covered = {.cells.arena = db->arena};
    for (int i = 0; i < (int)reading->done; i++) {
        const struct reading *file = &reading->files[i];
        documents[i] = (struct search_document){
            db_get_int(rows, i, 0), file->path, str_last_segment(file->path),
            .chunks = chunks_of(db->arena, db_get_text(rows, i, 2), file->text)};
        db_table_add(&covered, db_int(documents[i].id), db_text(str_from(file->coverage)));
    }
    db_begin(db);
    if (indexer_holds_share(indexer)) {
        search_index(db, indexer->share.id, documents, reading->done, false);
        db_query(db,
                 "UPDATE indexed_files SET coverage = ($3)[array_position($2, id)]::file_coverage "
                 "WHERE share_id = $1 AND id = ANY ($2)",
                 db_uuid(indexer->share.id), db_ints(&covered, 0), db_texts(&covered, 1));
    }
    db_commit(db);
}

bool index_read_some(struct indexer *indexer)
{
    struct db_rows rows = db_query(indexer->db, files_index_waiting_sql, db_uuid(indexer->share.id),
                                   db_int(FILES_PER_JOB));
    if (!rows.count || !indexer_goes_on(indexer)) {
        return false;
    }
    struct reading_job *reading = indexer_new_job(indexer, sizeof *reading, read_files);
    struct arena *arena = reading->job.arena;
    reading->count = (size_t)rows.count;
    reading->files = arena_calloc(arena, reading->count, sizeof *reading->files);
    for (int row = 0; row < rows.count; row++) {
        reading->files[row].path = arena_copy(arena, db_get_text(rows, row, 1));
    }
    if (!indexer_await(indexer, &reading->job)) {
        return false;
    }
    if (reading->done) {
        store(indexer, rows, reading);
    }
    indexer->is_unreachable |= !reading->done;
    arena_free(arena);
    return true;
}
