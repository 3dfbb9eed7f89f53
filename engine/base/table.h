/*
 * A hash table from 64-bit integers to pointers, for the look-ups that happen once an event or
 * once a frame, where GHashTable's indirect calls show in a profile. Zeroed memory is an empty
 * table. Values are never NULL.
 */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    void *value;
};

struct table {
    struct table_slot *slots;
    size_t capacity; /* zero or a power of two */
    size_t count;
};

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

static inline uint64_t hash_mix(uint64_t value)
{
    value *= HASH_FACTOR;
    return value ^ value >> 32;
}

/* The slot that holds key, or the free one where it would go. The table has some capacity. */
static inline struct table_slot *table_probe(const struct table *table, uint64_t key)
{
    for (size_t i = hash_mix(key);; i++) {
        struct table_slot *slot = &table->slots[i & (table->capacity - 1)];

        if (!slot->value || slot->key == key)
            return slot;
    }
}

static inline void *table_get(const struct table *table, uint64_t key)
{
    return table->count ? table_probe(table, key)->value : NULL;
}

static inline void table_prefetch(const struct table *table, uint64_t key)
{
    if (table->count)
        __builtin_prefetch(&table->slots[hash_mix(key) & (table->capacity - 1)]);
}

/* Both return the value that key had, or NULL. */
void *table_put(struct table *table, uint64_t key, void *value);
void *table_remove(struct table *table, uint64_t key);

/* Leaves the table empty and owning no memory. destroy may be NULL. */
void table_clear(struct table *table, GDestroyNotify destroy);
