#include "accounts/email.h"

#include "accounts/unicode.h"

#define EMAIL_MAX_BYTES 254
/* Composing can shrink text, so what was typed may be longer than what is stored. */
#define EMAIL_MAX_TYPED_BYTES 1024

/* Spaces and invisible characters would let two addresses look alike. */
static bool is_address_character(int32_t code)
{
    if (code < 0x80) {
        return code > ' ' && code < 0x7f && !strchr("\"(),:;<>@[\\]", code);
    }
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_SO &&
           !utf8proc_get_property(code)->ignorable;
}

static bool is_dotted_name(struct str part)
{
    if (!part.len || str_starts(part, ".") || str_ends(part, ".") || str_find(part, STR(".."))) {
        return false;
    }
    while (part.len) {
        int32_t code = 0;
        utf8proc_ssize_t len =
            utf8proc_iterate((const uint8_t *)part.ptr, (utf8proc_ssize_t)part.len, &code);
        if (!is_address_character(code)) {
            return false;
        }
        part = str_skip(part, (size_t)len);
    }
    return true;
}

struct str email_normalise(struct arena *arena, struct str text)
{
    text = str_trim(text);
    if (text.len > EMAIL_MAX_TYPED_BYTES) {
        return STR_NONE;
    }
    /* Folding gives one answer only for text whose combining marks are already in order. */
    struct str composed = unicode_normalise(arena, text, 0);
    struct str email = unicode_normalise(arena, composed, UTF8PROC_CASEFOLD);
    if (!email.ptr || email.len > EMAIL_MAX_BYTES) {
        return STR_NONE;
    }
    struct str domain = email;
    struct str mailbox = str_cut(&domain, '@');
    return is_dotted_name(mailbox) && is_dotted_name(domain) ? email : STR_NONE;
}
