/* Asks for memory ahead of its use, so that the cache misses of several look-ups overlap. */
#pragma once

#include <stddef.h>

enum {
    CACHE_LINE = 64
};

static inline void prefetch(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const char *)start + at);
}
