/* Whoever uses a journal holds its lock, which NFS honours across nodes and a crash lets go. */
#include "files/journal.h"

#include "accounts/vault.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/log.h"
#include "files/stage.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

/* It is sealed, since others can write in the folder and must not be able to order an append. */
#define CONTEXT STR("append journal")
/* The largest request, as UTF-32, and its trimmings. */
#define MAX_JOURNAL_BYTES ((off_t)33 << 20)
#define MAX_TRIES 8
/* What another program may have added just ahead of a whole addition. */
#define OTHERS_MAX_BYTES ((size_t)1 << 20)
#define NOTE_PREFIX "append-cut-short-"
#define NOTE                                                                                       \
    "An agent's addition to the file \"%.*s\" in this folder was interrupted. Something else "     \
    "then changed or renamed the file, so the addition could not be finished.\n\nThe file may "    \
    "hold a part of it, after its first %" PRIu64                                                  \
    " bytes. Nothing was removed. Check that place, and then delete this note.\n"

/* The file's name follows, then a slash and the addition. */
struct head {
    uint64_t inode;
    uint64_t offset;
};

/* Gives ENOENT if the last holder has removed it meanwhile. */
static int lock(int folder, const char *name, int fd, int how)
{
    struct stat held, named;
    if (flock(fd, how) != 0 || fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
        fstat(fd, &held) != 0) {
        return errno;
    }
    return held.st_ino == named.st_ino ? 0 : ENOENT;
}

/* Those who use the folder can mend the file, so the note is left beside it, for all to see. */
static int leave_note(struct lane_job *job, struct arena *arena, int folder, struct str name,
                      struct head head)
{
    struct stat status;
    uint64_t offset = le64toh(head.offset);
    const char *staged = stage_name(arena);
    const char *note =
        arena_printf(arena, NOTE_PREFIX "%" PRIu64 "-%" PRIu64 ".txt", le64toh(head.inode), offset)
            .ptr;
    if (fstat(folder, &status) != 0) {
        return errno;
    }
    SCOPED_FD fd = stage_create(folder, staged, stage_mode(&status, false));
    int error = fd < 0 ? -fd : stage_write(fd, arena_printf(arena, NOTE, STR_FMT(name), offset));
    error = error ? error : fsync(fd) != 0 ? errno : stage_rename(folder, staged, folder, note);
    if (error) {
        unlinkat(folder, staged, 0);
        return error == EEXIST ? 0 : error;
    }
    log_warn("an append in the share \"%.*s\" was cut short and cannot be finished: see %s there",
             STR_FMT(job->share->name), note);
    return fsync(folder) != 0 ? errno : 0;
}

/* The rest is added only if the same file ends in a part of the addition. Nothing is removed. */
static int finish(struct lane_job *job, struct arena *arena, int folder, struct str record)
{
    struct head head;
    struct stat status;
    memcpy(&head, record.ptr, sizeof head);
    struct str addition = str_skip(record, sizeof head);
    struct str name = arena_copy(arena, str_cut(&addition, '/'));
    SCOPED_FD fd = confine_open(job->share, folder, name, O_RDWR | O_APPEND, &status);
    if (fd < 0) {
        bool is_gone = fd == -ENOENT || fd == -ELOOP || fd == -ENXIO || fd == -EISDIR;
        return is_gone ? leave_note(job, arena, folder, name, head) : -fd;
    }
    struct str tail;
    int error = file_read_at(arena, fd, (int64_t)le64toh(head.offset),
                             addition.len + OTHERS_MAX_BYTES, &tail);
    if (error || !addition.len || (tail.len && str_find(tail, addition))) {
        return error;
    }
    bool is_same_file = status.st_ino == le64toh(head.inode);
    if (is_same_file && !tail.len) {
        return 0;
    }
    if (!is_same_file || !str_eq(tail, str_head(addition, tail.len))) {
        return leave_note(job, arena, folder, name, head);
    }
    log_info("finishing an append that was cut short in the share \"%.*s\"",
             STR_FMT(job->share->name));
    error = stage_write(fd, str_skip(addition, tail.len));
    return error ? error : fsync(fd) != 0 ? errno : 0;
}

static int replay(struct lane_job *job, int folder, const char *name, int how)
{
    struct stat status;
    SCOPED_FD fd = confine_open_staged(folder, str_from(name), O_RDWR);
    int error = fd < 0 ? -fd : lock(folder, name, fd, how);
    if (error || fstat(fd, &status) != 0) {
        return error ? error : errno;
    }
    struct arena *arena = arena_new();
    struct str sealed;
    size_t size = status.st_size < MAX_JOURNAL_BYTES ? (size_t)status.st_size : 0;
    error = file_read_at(arena, fd, 0, size, &sealed);
    /* One that does not open was itself cut short, so its append never began. */
    struct str record = error ? STR_NONE : vault_open(arena, CONTEXT, sealed);
    if (record.len > sizeof(struct head)) {
        error = finish(job, arena, folder, record);
    }
    arena_free(arena);
    return error ? error : unlinkat(folder, name, 0) != 0 ? errno : 0;
}

int journal_replay(struct lane_job *job, int folder, const char *name)
{
    return replay(job, folder, name, LOCK_EX | LOCK_NB);
}

int journal_open(struct journal *journal, struct lane_job *job, int folder, ino_t file)
{
    const char *name = arena_printf(job->arena, JOURNAL_PREFIX "%" PRIu64, (uint64_t)file).ptr;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        int fd = stage_create(folder, name, S_IRUSR | S_IWUSR);
        int error = fd == -EEXIST ? replay(job, folder, name, LOCK_EX)
                    : fd < 0      ? -fd
                                  : lock(folder, name, fd, LOCK_EX);
        if (fd >= 0 && !error) {
            *journal = (struct journal){job, folder, fd, .name = name};
            return 0;
        }
        close_scoped(&fd);
        if (error && error != ENOENT) {
            return error;
        }
    }
    return EBUSY;
}

int journal_write(struct journal *journal, struct str file_name, const struct stat *status,
                  struct str bytes)
{
    struct arena *arena = journal->job->arena;
    struct buf record = {.arena = arena};
    BUF_PUSH(&record, ((struct head){htole64(status->st_ino), htole64((uint64_t)status->st_size)}));
    buf_add(&record, file_name);
    buf_putc(&record, '/');
    buf_add(&record, bytes);
    int error = stage_write(journal->fd, vault_seal(arena, CONTEXT, buf_str(&record)));
    if (error || fsync(journal->fd) != 0) {
        return error ? error : errno;
    }
    fsync(journal->folder);
    return lane_beat(journal->job) ? 0 : ETIMEDOUT;
}

void journal_close(const struct journal *journal)
{
    if (journal->fd >= 0 && !journal->is_needed) {
        unlinkat(journal->folder, journal->name, 0);
    }
    close_scoped(&journal->fd);
}
