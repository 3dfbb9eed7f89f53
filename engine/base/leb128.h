/* DWARF's numbers of variable length: seven bits to a byte, the lowest first. */
#pragma once

#include "base/cursor.h"

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0, shift = 0;
    uint8_t byte;

    do {
        byte = cursor_u8(cursor);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

/* With its sign extended, and unsigned so that arithmetic on it wraps. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, true);
}
