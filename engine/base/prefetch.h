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

/*
 * Takes a cache line over from another core. For x86-64 compilers would only ask to share it,
 * unless told of an instruction that every such processor has or ignores.
 */
static inline void prefetch_to_write(const void *address)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}
