#include "export/json.h"

#include <math.h>

#include "base/bytewise.h"
#include "base/utf8.h"
#include "text/put.h"

/* Writes value / 10^decimals, with no more zeros at its end than make it look like a float. */
static void put_decimal(GString *out, int64_t value, int decimals)
{
    char text[32], *end = text + sizeof text, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (; decimals > 1 && rest % 10 == 0; decimals--)
        rest /= 10;
    do {
        *--at = '0' + rest % 10;
        rest /= 10;
        if (--decimals == 0)
            *--at = '.';
    } while (rest || decimals >= 0);
    if (value < 0)
        *--at = '-';
    put_bytes(out, at, end - at);
}

void json_put_float(GString *out, double value)
{
    if (!isfinite(value)) {
        put(out, "null");
        return;
    }
    /* Most floats here are nanoseconds in a larger unit, which need no printf. */
    int64_t millionths = fabs(value) < 1e9 ? llrint(value * 1e6) : 0;
    if (millionths / 1e6 == value) {
        put_decimal(out, millionths, 6);
        return;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL) != value)
        g_ascii_dtostr(text, sizeof text, value);
    put(out, text);
    if (!strpbrk(text, ".e"))
        put(out, ".0");
}

static inline bool is_plain(unsigned char c)
{
    static const bool plain[256] = {
        [' ' ... '"' - 1] = true,
        ['"' + 1 ... '<' - 1] = true,
        ['<' + 1 ... '\\' - 1] = true,
        ['\\' + 1 ... '~'] = true,
    };

    return plain[c];
}

/* is_plain() of eight bytes. */
static inline bool are_plain(uint64_t bytes)
{
    return !((bytes & EACH_BYTE(0x80)) | any_byte_below(bytes, ' ') | any_byte_is(bytes, 0x7f) |
             any_byte_is(bytes, '"') | any_byte_is(bytes, '<') | any_byte_is(bytes, '\\'));
}

/* Copies as it checks, and may give up halfway. */
static inline bool copy_if_plain(char *to, const char *text, size_t length)
{
    uint64_t bytes;

    if (length < sizeof(bytes)) {
        for (size_t i = 0; i < length; i++)
            if (!is_plain(to[i] = text[i]))
                return false;
        return true;
    }
    for (size_t i = 0; i < length; i += sizeof(bytes)) {
        size_t at = MIN(i, length - sizeof(bytes)); /* the last word overlaps the one before */

        memcpy(&bytes, text + at, sizeof(bytes));
        memcpy(to + at, &bytes, sizeof(bytes));
        if (!are_plain(bytes))
            return false;
    }
    return true;
}

static void put_special(GString *out, gunichar c)
{
    if (c == '"' || c == '\\' || c == '\n' || c == '\t')
        put_bytes(out, (char[]){'\\', c == '\n' ? 'n' : c == '\t' ? 't' : c}, 2);
    else if (c < 0xa0 || c == 0x2028 || c == 0x2029)
        g_string_append_printf(out, "\\u%04x", c);
    else
        g_string_append_unichar(out, c);
}

G_GNUC_NO_INLINE static void put_escaped(GString *out, const char *at, const char *end)
{
    while (at < end)
        if (is_plain(*at))
            put_char(out, *at++);
        else
            put_special(out, utf8_take(&at, end));
}

void json_put_string(GString *out, const char *text, size_t length)
{
    char *quoted = put_room(out, length + 2);

    quoted[0] = quoted[length + 1] = '"';
    if (copy_if_plain(quoted + 1, text, length))
        return;
    out->len -= length + 1;
    put_escaped(out, text, text + length);
    put_char(out, '"');
}

void json_put_key(GString *out, char before, const char *name, size_t length)
{
    char *at = put_room(out, length + 4);

    at[0] = before;
    at[1] = at[length + 2] = '"';
    at[length + 3] = ':';
    if (copy_if_plain(at + 2, name, length))
        return;
    out->len -= length + 2;
    put_escaped(out, name, name + length);
    put(out, "\":");
}
