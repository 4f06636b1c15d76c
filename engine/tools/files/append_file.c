/*
 * It writes in place, with O_APPEND. To write a longer copy and swap it in would lose what another
 * program adds meanwhile.
 */
#include "base/encoding.h"
#include "base/file.h"
#include "files/journal.h"
#include "files/quota.h"
#include "files/stage.h"
#include "tools/files/content.h"

#include <errno.h>
#include <fcntl.h>

/* How much of each end of a file says what its encoding is. */
#define SAMPLE_BYTES ((int64_t)64 << 10)

static void charge(struct files_call *files, struct db *db)
{
    content_charge(files, db, 0);
}

static bool is_legacy(struct arena *arena, const struct text_form *form, struct str sample)
{
    return strcmp(text_decode(arena, form, sample, false).encoding, LEGACY_ENCODING) == 0;
}

static const char *encoding_of(struct files_call *files, int fd, struct text_form *form)
{
    struct arena *arena = files->call->arena;
    int64_t size = files->status.st_size;
    const char *named = call_text(files->call, "encoding").ptr;
    struct str head, tail = STR("");
    if (file_read_at(arena, fd, 0, SAMPLE_BYTES, &head) ||
        (size > SAMPLE_BYTES &&
         file_read_at(arena, fd, size - SAMPLE_BYTES, SAMPLE_BYTES, &tail))) {
        return "The file cannot be read, so its encoding is unknown";
    }
    bool is_text = text_sniff(head, form);
    if (named && *named && !form->mark_bytes) {
        return text_form_named(named, form) ? NULL : "`encoding` is unknown";
    }
    if (!is_text) {
        return "The file is not text, so text would spoil it";
    }
    struct str content = content_of(files);
    /* Past its first line, the sample begins with a whole character. */
    str_cut(&tail, '\n');
    if (!form->encoding && (is_legacy(arena, form, head) || is_legacy(arena, form, tail)) &&
        !text_encode(arena, "ASCII", content).ptr) {
        return "The file is not UTF-8. Name its `encoding`, such as " LEGACY_ENCODING;
    }
    return NULL;
}

/* Absent after a refusal. */
static struct str in_encoding_of_file(struct files_call *files, int fd)
{
    struct text_form form = {0};
    struct str bytes = content_of(files);
    const char *problem = encoding_of(files, fd, &form);
    if (!problem && form.encoding) {
        bytes = text_encode(files->call->arena, form.encoding, bytes);
        problem = bytes.ptr ? NULL : "The file's encoding lacks a character of `content`";
    }
    if (problem) {
        call_refuse(files->call, "invalid_arguments", "%s. Nothing was changed.", problem);
    }
    return problem ? STR_NONE : bytes;
}

static void add(struct files_call *files, const struct place *place, int fd, struct str bytes)
{
    SCOPED_JOURNAL(journal);
    struct stat *status = &files->status;
    int error = journal_open(&journal, files->job, place->folder, status->st_ino);
    error = error ? error : fstat(fd, status) != 0 ? errno : 0;
    if (!error && !quota_allows_file(files, status->st_size + (int64_t)bytes.len)) {
        return;
    }
    error = error ? error : journal_write(&journal, str_last_segment(place->path), status, bytes);
    /* A full disk then shows before the first byte, on the file systems that can reserve. */
    if (!error && fallocate(fd, FALLOC_FL_KEEP_SIZE, status->st_size, (off_t)bytes.len) != 0 &&
        (errno == ENOSPC || errno == EDQUOT)) {
        error = errno;
    }
    if (error) {
        files_refuse(files, error);
        return;
    }
    error = content_write(files, fd, bytes);
    journal.is_needed = error != 0;
    stage_report(files, CHANGE_APPENDED, place);
    if (error) {
        call_refuse(files->call, "disk_error",
                    "The share's disk says: %s. If a part of the content was added, the rest "
                    "follows once the disk takes it. Read the end of the file before you repeat "
                    "the call.",
                    strerror(error));
    }
}

static void append(struct files_call *files)
{
    SCOPED_PLACE(place);
    if (!place_of_item(files, &place)) {
        return;
    }
    SCOPED_FD fd = confine_open(&files->share, place.folder, str_last_segment(place.path),
                                O_RDWR | O_APPEND, &files->status);
    if (fd < 0 || !lane_beat(files->job)) {
        files_refuse(files, fd < 0 ? fd : ETIMEDOUT);
        return;
    }
    if (files->status.st_nlink > 1) {
        call_refuse(files->call, "forbidden",
                    "The file has another name (a hard link), perhaps outside the share, and would "
                    "change there too. Add to a copy that copy_item makes.");
        return;
    }
    struct str bytes =
        call_bool(files->call, "base64") ? content_of(files) : in_encoding_of_file(files, fd);
    if (bytes.ptr) {
        add(files, &place, fd, bytes);
    }
}

FILES_TOOL(append_file, IN_DATABASE(charge), ON_SHARE(append));
