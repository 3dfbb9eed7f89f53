#include "symbols/ranges.h"

#include <glib.h>
#include <stdbool.h>

#include "base/pages.h"

enum {
    MOST_DIGIT_BITS = 10
};

void ranges_reserve(struct ranges *ranges, size_t count)
{
    ranges->capacity = MAX(ranges->capacity, ranges->count + count);
    ranges->at = ranges->at ? g_renew(struct range, ranges->at, ranges->capacity)
                            : pages_malloc(ranges->capacity * sizeof(*ranges->at));
}

void ranges_clear(struct ranges *ranges)
{
    g_free(ranges->at);
    *ranges = (struct ranges){0};
}

static bool is_sorted(const struct ranges *ranges)
{
    for (size_t i = 1; i < ranges->count; i++)
        if (ranges->at[i].start < ranges->at[i - 1].start)
            return false;
    return true;
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift,
                          uint64_t mask)
{
    uint32_t next[(1 << MOST_DIGIT_BITS) + 1];

    memset(next, 0, (mask + 2) * sizeof(*next));
    for (size_t i = 0; i < count; i++)
        next[(from[i].start >> shift & mask) + 1]++;
    for (size_t digit = 1; digit <= mask; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[from[i].start >> shift & mask]++] = from[i];
}

/* A radix sort: the addresses of even a large binary differ in only three digits. */
void ranges_sort(struct ranges *ranges)
{
    if (is_sorted(ranges))
        return;

    struct range *spare = pages_malloc(ranges->count * sizeof(*spare));
    unsigned bits = CLAMP(g_bit_storage(ranges->count), 4, MOST_DIGIT_BITS);
    uint64_t varying = 0, mask = (1 << bits) - 1;

    for (size_t i = 0; i < ranges->count; i++)
        varying |= ranges->at[i].start ^ ranges->at[0].start;
    for (unsigned shift = 0; shift < 64; shift += bits) {
        struct range *from = ranges->at;

        if (!(varying >> shift & mask))
            continue;
        sort_by_digit(from, spare, ranges->count, shift, mask);
        ranges->at = spare;
        spare = from;
    }
    ranges->capacity = ranges->count;
    g_free(spare);
}

/* range, or else the nearest around it that has not ended by address. */
static const struct range *open_at(const struct range *range, uint64_t address)
{
    for (; address >= range->end; range -= range->outer)
        if (!range->outer)
            return NULL;
    return range;
}

void ranges_link(struct ranges *ranges)
{
    for (size_t i = 1; i < ranges->count; i++) {
        struct range *range = &ranges->at[i];
        const struct range *outer = open_at(range - 1, range->start);

        range->outer = outer ? range - outer : 0;
    }
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
    const struct range *last = ranges->at;

    if (!ranges->count || address < last->start)
        return NULL;
    /* Each step is a cache miss, so both places that the next may look at are fetched with it. */
    for (size_t count = ranges->count; count > 1; count -= count / 2) {
        const struct range *middle = last + count / 2;

        __builtin_prefetch(last + count / 4);
        __builtin_prefetch(middle + count / 4);
        last = middle->start <= address ? middle : last;
    }
    return open_at(last, address);
}
