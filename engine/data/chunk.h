/*
 * A buffer of records as they were read. Records are never copied out of it: whoever points into
 * a chunk holds a reference, and the last one returns it to its pool. All on the reading thread.
 */
#pragma once

#include "data/record.h"

enum {
    CHUNK_SIZE = 256 << 10
};

struct chunk_pool {
    struct chunk *spare;
    size_t made;   /* of CHUNK_SIZE */
    GSList *slabs; /* of huge pages, from which all but the first chunks are cut */
};

struct chunk {
    struct chunk_pool *pool;
    struct chunk *next_spare;
    unsigned references;
    bool is_in_slab;
    struct record *records; /* those that wait in the sorter */
    uint32_t record_count, record_capacity;
    size_t size;
    uint8_t bytes[];
};

struct chunk *chunk_get(struct chunk_pool *pool, size_t at_least);
void chunk_unref(struct chunk *chunk);
void chunk_grow_records(struct chunk *chunk);

/* Once every chunk is back. */
void chunk_pool_clear(struct chunk_pool *pool);
