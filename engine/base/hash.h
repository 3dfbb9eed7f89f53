/* Hashing eight bytes at a time. g_str_hash() takes one, and C++ names have hundreds. */
#pragma once

#include "base/cursor.h"
#include "base/table.h"

/* The slow part does not depend on `hash`, so that of many values overlaps. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    return (hash << 7 | hash >> 57) * 5 + hash_mix(value);
}

static inline unsigned hash_bytes(struct bytes bytes)
{
    struct cursor at = cursor_over(bytes.data, bytes.size, false);
    uint64_t hash = 0, rest = 0;

    while (cursor_left(&at) >= sizeof(hash))
        hash = hash_add(hash, cursor_u64(&at));
    while (cursor_left(&at))
        rest = rest << 8 | cursor_u8(&at);
    return hash_mix(hash + rest);
}

/* A GHashFunc. */
static inline unsigned hash_text(const void *text)
{
    return hash_bytes((struct bytes){text, strlen(text)});
}
