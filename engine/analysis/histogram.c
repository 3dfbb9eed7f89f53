#include "analysis/histogram.h"

#include <math.h>
#include <string.h>

#include "base/table.h"

enum {
    PRECISION_BITS = 6,
    STEPS = 1 << PRECISION_BITS,
    FIRST_ROOM = 4,
};

/* The bits in which the values of one bucket differ. */
static int64_t low_bits(int64_t value)
{
    uint64_t magnitude = value < 0 ? ~value : value;
    int width = 63 - __builtin_clzll(magnitude | STEPS) - PRECISION_BITS;
    return ((int64_t)1 << width) - 1;
}

static int64_t low_of(int64_t value)
{
    return value & ~low_bits(value);
}

int64_t bucket_high(const struct bucket *bucket)
{
    return bucket->low | low_bits(bucket->low);
}

/* The position of the first bucket that does not start below low. The loop has no branch. */
static size_t position_of(const struct histogram *h, int64_t low)
{
    if (!h->used)
        return 0;
    size_t first = 0;
    for (size_t length = h->used; length > 1; length -= length / 2)
        first += h->buckets[first + length / 2].low < low ? length / 2 : 0;
    return first + (h->buckets[first].low < low);
}

/* The bucket that starts at low, or NULL. */
static inline struct bucket *find_bucket(const struct histogram *h, int64_t low)
{
    if (!h->used)
        return NULL;
    uint16_t *hint = &h->hints[hash_mix(low) >> 48 & (h->room - 1)];
    if (h->buckets[*hint].low != low)
        *hint = MIN(position_of(h, low), h->used - 1);
    return h->buckets[*hint].low == low ? &h->buckets[*hint] : NULL;
}

static struct bucket *insert_bucket(struct histogram *h, int64_t low)
{
    if (h->used == h->room) {
        h->room = MAX(2 * h->room, FIRST_ROOM);
        h->buckets = g_renew(struct bucket, h->buckets, h->room);
        g_free(h->hints);
        h->hints = g_new0(uint16_t, h->room);
    }

    size_t at = position_of(h, low);
    struct bucket *bucket = &h->buckets[at];

    memmove(bucket + 1, bucket, (h->used++ - at) * sizeof(*bucket));
    *bucket = (struct bucket){.low = low};
    return bucket;
}

static inline void add_to_bucket(struct histogram *h, int64_t low, int64_t count)
{
    (find_bucket(h, low) ?: insert_bucket(h, low))->count += count;
}

static void add_to_range(struct histogram *h, int64_t min, int64_t max, int64_t count)
{
    h->min = h->count ? MIN(h->min, min) : min;
    h->max = h->count ? MAX(h->max, max) : max;
    h->count += count;
}

void histogram_clear(struct histogram *h)
{
    g_free(h->buckets);
    g_free(h->hints);
    *h = (struct histogram){0};
}

bool histogram_add(struct histogram *h, int64_t value, int64_t count)
{
    if (count > INT64_MAX - h->count)
        return false;
    if (count) {
        add_to_bucket(h, low_of(value), count);
        add_to_range(h, value, value, count);
        sum_add(&h->sum, value, count);
    }
    return true;
}

bool histogram_add_within(struct histogram *h, int64_t value)
{
    return h->count && value <= h->max && histogram_add(h, value, 1);
}

bool histogram_merge(struct histogram *h, const struct histogram *other)
{
    if (other->count > INT64_MAX - h->count)
        return false;
    if (!other->count)
        return true;
    for (size_t i = 0; i < other->used; i++)
        add_to_bucket(h, other->buckets[i].low, other->buckets[i].count);
    add_to_range(h, other->min, other->max, other->count);
    h->sum.rest += other->sum.rest;
    sum_add(&h->sum, other->sum.whole, 1);
    return true;
}

int64_t histogram_percentile(const struct histogram *h, double percent)
{
    /* The allowance keeps 99.9% of 1,000, which binary fractions overshoot, at rank 999. */
    double rank = ceil(percent * (double)h->count / 100 - 1e-9);
    const struct bucket *bucket = h->buckets;

    if (rank >= (double)h->count)
        return h->max;
    if (rank <= 1)
        return h->min;
    for (int64_t left = (int64_t)rank; left > bucket->count; bucket++)
        left -= bucket->count;

    int64_t middle = bucket->low + (bucket_high(bucket) - bucket->low) / 2;

    return CLAMP(middle, h->min, h->max);
}

bool histogram_has_range(const struct histogram *h, int64_t min, int64_t max)
{
    return h->used && min <= max && low_of(min) == h->buckets[0].low &&
           low_of(max) == h->buckets[h->used - 1].low;
}
