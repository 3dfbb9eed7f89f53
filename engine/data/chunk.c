#include "data/chunk.h"

#include <sys/mman.h>

#include "base/pages.h"

enum {
    SLAB_SIZE = 2 * HUGE_PAGE,
    SLAB_MAPPING =
        SLAB_SIZE + HUGE_PAGE, /* with slack, so that the slab can start at a huge page */
    CHUNK_ROOM = sizeof(struct chunk) + CHUNK_SIZE,
    CHUNKS_IN_SLAB = SLAB_SIZE / CHUNK_ROOM,
};

/* Not from the heap, where a block's own header would take a huge page of the slack. */
static void *slab_new(void)
{
    void *slab =
        mmap(NULL, SLAB_MAPPING, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (slab == MAP_FAILED)
        g_error("out of memory");
    madvise(slab, SLAB_MAPPING, MADV_HUGEPAGE);
    return slab;
}

static void slab_free(void *slab)
{
    munmap(slab, SLAB_MAPPING);
}

/* Rounds of stack copies take tens of megabytes, and faulting those in by small pages shows. */
static void *room_in_slab(struct chunk_pool *pool)
{
    size_t index = pool->made % CHUNKS_IN_SLAB;

    if (!index)
        pool->slabs = g_slist_prepend(pool->slabs, slab_new());

    char *slab = pool->slabs->data;

    return slab + -(uintptr_t)slab % HUGE_PAGE + index * CHUNK_ROOM;
}

struct chunk *chunk_get(struct chunk_pool *pool, size_t at_least)
{
    struct chunk *chunk = pool->spare;

    if (chunk && chunk->size >= at_least) {
        pool->spare = chunk->next_spare;
    } else {
        size_t size = MAX(at_least, CHUNK_SIZE);
        bool is_small_input = pool->made < CHUNKS_IN_SLAB;
        bool is_in_slab = size == CHUNK_SIZE && !is_small_input;

        chunk = is_in_slab ? room_in_slab(pool) : g_malloc(sizeof(*chunk) + size);
        *chunk = (struct chunk){.pool = pool, .size = size, .is_in_slab = is_in_slab};
        pool->made += size == CHUNK_SIZE;
    }
    chunk->references = 1;
    chunk->record_count = 0;
    return chunk;
}

void chunk_grow_records(struct chunk *chunk)
{
    chunk->record_capacity = MAX(256, chunk->record_capacity * 3 / 2);
    chunk->records = g_renew(struct record, chunk->records, chunk->record_capacity);
}

static void chunk_free(struct chunk *chunk)
{
    g_free(chunk->records);
    if (!chunk->is_in_slab)
        g_free(chunk);
}

void chunk_unref(struct chunk *chunk)
{
    if (!chunk || --chunk->references)
        return;
    if (chunk->size > CHUNK_SIZE) {
        chunk_free(chunk);
    } else {
        chunk->next_spare = chunk->pool->spare;
        chunk->pool->spare = chunk;
    }
}

void chunk_pool_clear(struct chunk_pool *pool)
{
    for (struct chunk *chunk; (chunk = pool->spare); chunk_free(chunk))
        pool->spare = chunk->next_spare;
    g_slist_free_full(pool->slabs, slab_free);
    *pool = (struct chunk_pool){0};
}
