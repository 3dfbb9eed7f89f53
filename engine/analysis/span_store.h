/*
 * The time spans of one lane of perf.timeline, in memory that does not grow with their number.
 *
 * The stores of a timeline share a pool, which moves their older spans to a temporary file once
 * they outgrow its allowance. If the pool has a resolution, spans that are too short to see at so
 * many columns are blurred together first.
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
    float height; /* a level, or the share of its length that it covers; of a blur, the mean */
    unsigned style : 8;
    unsigned detail : 24; /* an index into the table of details, or 0 */
};

/* The time that some spans cover, and their greatest value. */
struct span_extent {
    bool is_known;
    int64_t first, last;
    float peak;
};

/* Zeroed memory is an empty pool. */
struct span_pool {
    size_t resolution;
    struct span_extent extent;
    size_t reserved; /* the capacities of its stores */
    FILE *file;
    bool has_failed;       /* to write the file, so that spans stay in memory */
    uint32_t block_count;  /* in the file */
    uint32_t cached_block; /* counted from 1 */
    struct span cache[SPANS_PER_BLOCK];
};

struct span_store {
    struct span_pool *pool;
    struct span_extent extent;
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

/* Columns of equal length in time, and for each style the share of each that it covers. */
struct span_coverage {
    int64_t origin;
    double step;
    size_t width;
    double *shares[STYLE_LIMIT]; /* NULL for a style that covers none */
};

/* Adds the store's spans. False, with errno, if they cannot be read. */
bool span_store_cover(struct span_store *store, struct span_coverage *coverage);
void span_coverage_clear(struct span_coverage *coverage);

/* Good until the next call on any store of the pool. NULL, with errno, if it cannot be read. */
const struct span *span_store_get(struct span_store *store, size_t index);
