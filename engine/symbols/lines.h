/* What kallsyms and JIT maps are made of: lines that start with hexadecimal numbers. */
#pragma once

#include "base/cursor.h"

#define UTF8_BOM "\xef\xbb\xbf"

/* Controls count too: above all, tabs and carriage returns. */
static inline bool is_blank(uint8_t byte)
{
    return byte <= ' ';
}

static inline void cursor_trim(struct cursor *text)
{
    while (cursor_left(text) && is_blank(text->at[0]))
        text->at++;
    while (cursor_left(text) && is_blank(text->end[-1]))
        text->end--;
}

/* Steps over the next whole line, and returns it without what an editor may have put around it. */
static inline bool cursor_line(struct cursor *text, struct cursor *line)
{
    const uint8_t *newline = cursor_left(text) ? memchr(text->at, '\n', cursor_left(text)) : NULL;

    if (!newline)
        return false;
    *line = cursor_over(text->at, newline - text->at, false);
    text->at = newline + 1;
    if (cursor_left(line) >= strlen(UTF8_BOM) && memcmp(line->at, UTF8_BOM, strlen(UTF8_BOM)) == 0)
        line->at += strlen(UTF8_BOM);
    cursor_trim(line);
    return true;
}

/*
 * A hexadecimal number, perhaps after 0x, and the blanks that must follow it. The line is one of
 * cursor_line(), so the byte after it can be read, and is no digit.
 */
static inline uint64_t cursor_hex(struct cursor *line)
{
    /* Each digit's value plus one. */
    static const uint8_t digits[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
        ['a'] = 11, 12, 13, 14, 15, 16,              //
        ['A'] = 11, 12, 13, 14, 15, 16,
    };
    const uint8_t *at = line->at;
    uint64_t value = 0;

    if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X'))
        at += 2;

    const uint8_t *first = at;

    for (; digits[*at]; at++)
        value = value << 4 | (digits[*at] - 1);

    const uint8_t *last = at;

    while (at < line->end && is_blank(*at))
        at++;
    line->overrun |= last == first || last - first > 16 || at == last;
    line->at = at;
    return value;
}
