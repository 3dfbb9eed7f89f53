/* Appending to a GString without printf, which would cost more than all the rest of a line. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    DIGITS_MAX = 24 /* of 64 bits in octal, and a sign */
};

/* Dividing by a base that is no constant takes several times as long. */
#define WITH_KNOWN_BASE inline __attribute__((always_inline))

/* Lengthens out by size bytes, which the caller fills. */
static inline char *put_room(GString *out, size_t size)
{
    size_t start = out->len;

    if (G_UNLIKELY(start + size >= out->allocated_len))
        g_string_set_size(out, start + size);
    out->len = start + size;
    out->str[out->len] = '\0';
    return out->str + start;
}

static inline void put_bytes(GString *out, const void *bytes, size_t size)
{
    memcpy(put_room(out, size), bytes, size);
}

static inline void put(GString *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static inline void put_char(GString *out, char c)
{
    *put_room(out, 1) = c;
}

static inline void put_repeated(GString *out, char c, ptrdiff_t count)
{
    if (count > 0)
        memset(put_room(out, count), c, count);
}

/* As in printf, a positive width pads on the left and a negative one on the right. */
static inline void put_padded(GString *out, const char *text, ptrdiff_t size, int width, char fill)
{
    put_repeated(out, fill, width - size);
    put_bytes(out, text, MAX(size, 0));
    put_repeated(out, ' ', -width - size);
}

/* Writes value's digits so that they end before `end`, and returns where they start. */
static WITH_KNOWN_BASE char *digits_before(char *end, uint64_t value, unsigned base)
{
    /* Each division waits for the one before, so decimal digits go two at a time. */
    for (; base == 10 && value >= 100; value /= 100) {
        unsigned pair = value % 100;

        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    do
        *--end = "0123456789abcdef"[value % base];
    while (value /= base);
    return end;
}

static inline int count_decimal_digits(uint64_t value)
{
    static const uint64_t powers[] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
        1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
    };
    int fewest = (64 - __builtin_clzll(value | 1)) * 1233 / 4096; /* times the logarithm of 2 */

    return fewest + ((value | 1) >= powers[fewest]);
}

/* The base is 10 or a power of two. */
static WITH_KNOWN_BASE int count_digits(uint64_t value, unsigned base)
{
    return base == 10 ? count_decimal_digits(value)
                      : (63 - __builtin_clzll(value | 1)) / __builtin_ctz(base) + 1;
}

/* Straight into their place: a copy would have to wait for each of the digits to be stored. */
static WITH_KNOWN_BASE void put_digits(GString *out, uint64_t value, unsigned base, int width,
                                       char fill)
{
    int count = count_digits(value, base);

    put_repeated(out, fill, width - count);
    digits_before(put_room(out, count) + count, value, base);
    put_repeated(out, ' ', -width - count);
}

static inline void put_unsigned(GString *out, uint64_t value, int width)
{
    put_digits(out, value, 10, width, ' ');
}

static inline void put_hex(GString *out, uint64_t value, int width)
{
    put_digits(out, value, 16, width, ' ');
}

static inline void put_0x(GString *out, uint64_t value)
{
    put(out, "0x");
    put_hex(out, value, 0);
}

static inline void put_signed(GString *out, int64_t value, int width)
{
    if (value >= 0) {
        put_unsigned(out, value, width);
        return;
    }

    char digits[DIGITS_MAX], *end = digits + DIGITS_MAX;
    char *start = digits_before(end, -(uint64_t)value, 10);

    *--start = '-';
    put_padded(out, start, end - start, width, ' ');
}

/* Two hex digits for each byte. */
static inline void put_hex_bytes(GString *out, const uint8_t *bytes, size_t count,
                                 const char *separator)
{
    for (size_t i = 0; i < count; i++) {
        if (i)
            put(out, separator);
        put_digits(out, bytes[i], 16, 2, '0');
    }
}

/* Changes what was appended since start. */
static inline void put_upper_case(GString *out, size_t start)
{
    for (size_t i = start; i < out->len; i++)
        out->str[i] = g_ascii_toupper(out->str[i]);
}
