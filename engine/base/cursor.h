/*
 * The one way to parse bytes that came from outside: a cursor that checks bounds and swaps byte
 * order. A read past the end gives zeros and sets `overrun`, which stays set, so a parser reads a
 * whole structure and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* An array of 64-bit words that is still in the recording's byte order and alignment. */
struct words {
    const uint8_t *data;
    uint32_t count;
    bool swap;
};

struct cursor {
    const uint8_t *at, *end;
    bool swap;
    bool overrun;
};

#define DEFINE_LOAD(bits)                                              \
    static inline uint##bits##_t load##bits(const void *at, bool swap) \
    {                                                                  \
        uint##bits##_t value;                                          \
        memcpy(&value, at, sizeof(value));                             \
        return swap ? __builtin_bswap##bits(value) : value;            \
    }
DEFINE_LOAD(16)
DEFINE_LOAD(32)
DEFINE_LOAD(64)
#undef DEFINE_LOAD

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
static inline uint64_t load_sized(const uint8_t *at, size_t size, bool swap)
{
    return size == 8   ? load64(at, swap)
           : size == 4 ? load32(at, swap)
           : size == 2 ? load16(at, swap)
                       : *at;
}

static inline int64_t sign_extend(uint64_t value, size_t size)
{
    size_t unused = 64 - 8 * size;

    return (int64_t)(value << unused) >> unused;
}

static inline uint64_t words_at(struct words words, size_t index)
{
    return index < words.count ? load64(words.data + 8 * index, words.swap) : 0;
}

static inline struct cursor cursor_over(const void *data, size_t size, bool swap)
{
    return (struct cursor){
        .at = data, .end = size ? (const uint8_t *)data + size : data, .swap = swap};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->at;
}

/* Steps over size bytes and returns them; NULL if there are fewer. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;

    if (size > cursor_left(cursor) || !start) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    cursor->at += size;
    return start;
}

static inline uint64_t cursor_sized(struct cursor *cursor, size_t size)
{
    const uint8_t *at = cursor_take(cursor, size);

    return at ? load_sized(at, size, cursor->swap) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return cursor_sized(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return cursor_sized(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_sized(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_sized(cursor, 8);
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    const uint8_t *data = cursor_take(cursor, size);

    return (struct bytes){data, data ? size : 0};
}

/* count groups of `width` words each. */
static inline struct words cursor_words(struct cursor *cursor, uint64_t count, size_t width)
{
    const uint8_t *data =
        cursor_take(cursor, count > UINT32_MAX / 8 ? UINT64_MAX : count * width * 8);

    return (struct words){data, data ? count * width : 0, cursor->swap};
}

/* A string and its terminator; "" if it has none. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length =
        cursor_left(cursor) ? strnlen((const char *)cursor->at, cursor_left(cursor)) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);

    return text ? (const char *)text : "";
}
