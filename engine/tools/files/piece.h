/* A text file, a piece at a time. */
#pragma once

#include "base/encoding.h"
#include "files/call.h"

/* The rest of a result is for the preface, the notice and the markers. */
#define PIECE_CHARS (TOOL_RESULT_CHARS - 800)

/* Where the `cursor` or `offset` argument says to begin, in a text of that size. -1 after a
 * refusal. */
int64_t piece_start(struct files_call *files, int64_t size);
/* The first lines of a piece's preface, with the cursor for the next if there is more. */
void piece_describe(struct files_call *files, struct buf *preface, int64_t start, int64_t end,
                    int64_t size);
/* Answers with a piece of the open file, whose first bytes have been read. */
void piece_return(struct files_call *files, int fd, struct str head, const struct text_form *form);
