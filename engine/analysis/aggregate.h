/*
 * Rows of statistics, one for each combination of keys: what GROUP BY is to SQL.
 *
 * A key is a few words, which are only compared. Each column is one statistic of one of the values
 * that are added together. Rows stay in the order of their first appearance.
 */
#pragma once

#include "analysis/histogram.h"
#include "base/arena.h"
#include "base/table.h"

enum {
    MOST_KEY_WORDS = 12,
    MOST_STATISTICS = 16,
};

enum statistic {
    STATISTIC_COUNT,
    STATISTIC_SUM,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_HISTOGRAM,
};

struct aggregate_column {
    enum statistic statistic;
    unsigned value; /* which of those that are added */
};

/* Only a sum takes a fraction. A value that is not known leaves its columns as they are. */
struct addend {
    bool is_known;
    int64_t whole;
    double fraction;
};

/* Zeroed memory is a cell to which nothing was added. */
union cell {
    int64_t count;
    struct sum sum;
    struct {
        bool is_known;
        int64_t value;
    } extreme;
    struct histogram *histogram;
};

struct aggregate {
    unsigned key_words, column_count;
    struct aggregate_column columns[MOST_STATISTICS];

    /* The rest starts as zeros. */
    uint64_t **rows; /* each is its key, followed by its cells */
    size_t row_count;
    uint64_t **slots; /* the same by hash, at most half full */
    size_t capacity;  /* zero or a power of two */
    struct arena memory;
};

static inline union cell *aggregate_cells(const struct aggregate *aggregate, uint64_t *row)
{
    return (union cell *)(row + aggregate->key_words);
}

/* The slot that holds key's row, or the free one where it would go. There is some capacity. */
static inline uint64_t **aggregate_slot(const struct aggregate *aggregate, const uint64_t *key)
{
    uint64_t sum = 0, factor = 1;

    for (unsigned i = 0; i < aggregate->key_words; i++) /* no product waits for another's key */
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all are set */
        sum += key[i] * (factor *= HASH_FACTOR);
    for (uint64_t hash = hash_mix(sum ^ sum >> 32);; hash++) {
        uint64_t **slot = &aggregate->slots[hash & (aggregate->capacity - 1)];
        unsigned same = 0;

        while (*slot && same < aggregate->key_words && (*slot)[same] == key[same])
            same++;
        if (!*slot || same == aggregate->key_words)
            return slot;
    }
}

/* The row that has a key, or NULL. */
static inline uint64_t *aggregate_find(const struct aggregate *aggregate, const uint64_t *key)
{
    return aggregate->capacity ? *aggregate_slot(aggregate, key) : NULL;
}

/* A new row, for a key that has none. */
uint64_t *aggregate_insert(struct aggregate *aggregate, const uint64_t *key);

void aggregate_add(const struct aggregate *aggregate, uint64_t *row, const struct addend *values);

/* Leaves it without rows, and owning no memory. */
void aggregate_clear(struct aggregate *aggregate);
