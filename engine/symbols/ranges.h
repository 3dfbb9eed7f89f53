/* Address ranges that may nest or overlap: add them all, sort once, then find by address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint32_t item;       /* the caller's */
    uint32_t tag : 4;    /* the caller's */
    uint32_t outer : 28; /* how far back the range is that is still open at start; 0 for none */
};

enum {
    MOST_RANGES = (1 << 28) - 1 /* what `outer` can span */
};

/* Zeroed memory is an empty set. */
struct ranges {
    struct range *at;
    size_t count, capacity;
};

/* Makes room for this many more, which spares copying them as they come. */
void ranges_reserve(struct ranges *ranges, size_t count);
void ranges_clear(struct ranges *ranges);

static inline void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint32_t item,
                              unsigned tag)
{
    if (ranges->count == MOST_RANGES)
        return;
    if (ranges->count == ranges->capacity)
        ranges_reserve(ranges, ranges->count ?: 2);
    ranges->at[ranges->count++] = (struct range){start, end, item, tag, 0};
}

/* By start. Ranges that start together stay in the order in which they were added. */
void ranges_sort(struct ranges *ranges);

/* Readies sorted ranges for ranges_find(). Their ends must not change afterwards. */
void ranges_link(struct ranges *ranges);

/* The last range that holds address, which is the innermost; or NULL. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
