#include "console/qr.h"

#include <qrencode.h>

#define QUIET_ZONE 4

struct json *qr_encode(struct arena *arena, struct str text)
{
    QRcode *code = QRcode_encodeData((int)text.len, (const uint8_t *)text.ptr, 0, QR_ECLEVEL_M);
    if (!code) {
        return NULL;
    }
    struct buf path = {.arena = arena};
    for (int i = 0; i < code->width * code->width; i++) {
        if (code->data[i] & 1) {
            buf_printf(&path, "M%d %dh1v1h-1z", i % code->width + QUIET_ZONE,
                       i / code->width + QUIET_ZONE);
        }
    }
    struct json *picture = json_new(arena, JSON_OBJECT);
    json_put_int(arena, picture, "size", code->width + 2 * QUIET_ZONE);
    json_put_text(arena, picture, "path", buf_str(&path));
    QRcode_free(code);
    return picture;
}
