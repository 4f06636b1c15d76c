/*
 * An append is made in place, so a crash could leave a part of it. The addition is therefore first
 * flushed to a hidden journal beside the file, from which it can be finished. Nothing is ever cut
 * off: if the file has changed meanwhile, a note is left beside it. These are for the lane, and
 * return 0 or an errno.
 */
#pragma once

#include "files/confine.h"
#include "files/lane.h"

#define JOURNAL_PREFIX STAGING_PREFIX "append-"

struct journal {
    struct lane_job *job;
    int folder;
    int fd;
    const char *name;
    bool is_needed; /* the append was not finished, so closing leaves the journal there */
};

/* Waits for the file's journal, and first finishes what an earlier append left. */
int journal_open(struct journal *journal, struct lane_job *job, int folder, ino_t file);
/* `status` is the file's, just before the bytes are added. */
int journal_write(struct journal *journal, struct str file_name, const struct stat *status,
                  struct str bytes);
void journal_close(const struct journal *journal);
#define SCOPED_JOURNAL(name)                                                                       \
    __attribute__((cleanup(journal_close))) struct journal name = {.fd = -1}

/* Finishes the append of the journal of that name, and removes it, unless it is in use. */
int journal_replay(struct lane_job *job, int folder, const char *name);
