#include "base/file.h"
#include "extract/extract.h"
#include "tools/files/document.h"
#include "tools/files/piece.h"

#include <errno.h>
#include <fcntl.h>

/* What models take. */
#define IMAGE_MAX_BYTES ((int64_t)3 << 20)
/* A file of up to this size takes one read. */
#define HEAD_BYTES ((int64_t)2 * SNIFF_BYTES)

static const char *image_type(struct str head)
{
    return str_starts(head, "\x89PNG\r\n\x1a\n")                               ? "image/png"
           : str_starts(head, "\xff\xd8\xff")                                  ? "image/jpeg"
           : str_starts(head, "GIF87a") || str_starts(head, "GIF89a")          ? "image/gif"
           : str_starts(head, "RIFF") && str_starts(str_skip(head, 8), "WEBP") ? "image/webp"
                                                                               : NULL;
}

static void return_image(struct files_call *files, int fd, const char *type)
{
    struct call *call = files->call;
    struct str bytes;
    int error = file_read_at(call->arena, fd, 0, (size_t)files->status.st_size, &bytes);
    if (error) {
        files_refuse(files, error);
        return;
    }
    json_put_text(call->arena, files_return_item(files, files->path, &files->status), "mime_type",
                  str_from(type));
    call->image = bytes;
    call->image_type = type;
}

static void return_text(struct files_call *files, int fd, struct str head, struct text_form form)
{
    const char *named = call_text(files->call, "encoding").ptr;
    if (named && *named && !form.mark_bytes && !text_form_named(named, &form)) {
        call_refuse(files->call, "invalid_arguments",
                    "`encoding` is unknown. Try one such as windows-1251, Shift_JIS or UTF-16LE.");
    } else {
        piece_return(files, fd, head, &form);
    }
}

static void read_item(struct files_call *files)
{
    files->takes_any_case = true;
    SCOPED_FD fd = files_open(files, O_RDONLY);
    if (fd < 0) {
        return;
    }
    int64_t size = files->status.st_size;
    struct str head;
    struct text_form form;
    int error = S_ISDIR(files->status.st_mode)
                    ? EISDIR
                    : file_read_at(files->call->arena, fd, 0,
                                   (size_t)(size < HEAD_BYTES ? size : HEAD_BYTES), &head);
    const char *picture = error ? NULL : image_type(head);
    bool names_encoding = call_text(files->call, "encoding").len;
    const char *format =
        error || picture || !size ? NULL : extract_format(str_last_segment(files->path), head);
    files->is_done = true;
    if (error) {
        files_refuse(files, error);
    } else if (picture && size <= IMAGE_MAX_BYTES) {
        return_image(files, fd, picture);
    } else if (format && !(names_encoding && strcmp(format, "html") == 0)) {
        document_return(files, fd, format);
    } else if (!picture && (text_sniff(head, &form) || names_encoding)) {
        return_text(files, fd, head, form);
    } else {
        files->is_done = false;
        json_put_text(files->call->arena, files_return_item(files, files->path, &files->status),
                      "message", STR("This file is neither text nor an image that can be shown."));
    }
}

FILES_TOOL(read_file, ON_SHARE(read_item), IN_DATABASE(document_offer_download));
