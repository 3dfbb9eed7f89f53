/*
 * A distribution of integers in log-linear buckets.
 *
 * Each power of two is cut into 64 buckets, so values under 128 are exact and the middle of any
 * other bucket is within 0.8% of what it holds. Only the buckets in use are stored, since a script
 * may keep a histogram for every thread. Zeroed memory is an empty histogram.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "analysis/sum.h"

struct bucket {
    int64_t low, count;
};

struct histogram {
    int64_t count;
    int64_t min, max; /* unless it is empty */
    struct sum sum;
    size_t used, room;
    struct bucket *buckets; /* in order */
    uint16_t *hints;        /* where buckets were last found, by a hash of `low` */
};

/* Leaves it empty and owning no memory. */
void histogram_clear(struct histogram *h);

/* Both return false, and change nothing, if the count would overflow. `other` may be `h`. */
bool histogram_add(struct histogram *h, int64_t value, int64_t count);
bool histogram_merge(struct histogram *h, const struct histogram *other);

/* Adds a value, unless it would be the greatest. */
bool histogram_add_within(struct histogram *h, int64_t value);

/* The least value that `percent` of all do not exceed. The histogram is not empty. */
int64_t histogram_percentile(const struct histogram *h, double percent);

/* Whether these can be the least and the greatest of what its buckets hold. */
bool histogram_has_range(const struct histogram *h, int64_t min, int64_t max);

/* The greatest value that belongs in a bucket. */
int64_t bucket_high(const struct bucket *bucket);
