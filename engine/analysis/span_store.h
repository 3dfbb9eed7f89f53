/*
 * The time spans of one lane of perf.timeline, in memory that does not grow with their number.
 *
 * The stores of a timeline share a pool. If that has a resolution, spans that are too short to see
 * at so many columns are blurred together. If not, all are kept, the older ones in a temporary
 * file.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    NO_VALUE = -1,
    STYLE_LIMIT = 1 << 8,
    DETAIL_LIMIT = 1 << 24,
    SPANS_PER_BLOCK = 256,
};

struct span {
    int64_t start, stop;
    int64_t value;
    float height; /* the level, or 1; of a blur, the mean over its length */
    unsigned style : 8;
    unsigned detail : 24; /* an index into the table of details, or 0 */
};

/* Zeroed memory is an empty pool. */
struct span_pool {
    size_t resolution;
    size_t reserved; /* the capacities of its stores */
    FILE *file;
    bool has_failed;       /* to write the file, so that spans stay in memory */
    uint32_t block_count;  /* in the file */
    uint32_t cached_block; /* counted from 1 */
    struct span cache[SPANS_PER_BLOCK];
};

struct span_store {
    struct span_pool *pool;
    GArray *blocks; /* where in the file the first spans are */
    size_t filed;   /* how many those are */
    int64_t last_filed_start;
    struct span *recent;
    size_t recent_count, capacity;
    bool is_unsorted, is_blurred;
};

void span_pool_clear(struct span_pool *pool);
void span_store_clear(struct span_store *store);

static inline size_t span_store_count(const struct span_store *store)
{
    return store->filed + store->recent_count;
}

/* False, with errno, if there is no room. */
bool span_store_add(struct span_store *store, const struct span *span);

/* Puts the spans in order of time. False, with errno, if it cannot. */
bool span_store_sort(struct span_store *store);

/* Good until the next call on any store of the pool. NULL, with errno, if it cannot be read. */
const struct span *span_store_get(struct span_store *store, size_t index);
