#include "host/allocator.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/mman.h>

enum {
    GRAIN = 16,
    LARGEST = 1024,
    ARENA_SIZE = 16 << 20, /* enough for the churn: a bigger heap is mostly long-lived */
};

struct block {
    struct block *next;
};

struct pool {
    char *arena, *unused;
    struct block *free[LARGEST / GRAIN];
    lua_Alloc fallback;
    void *fallback_data;
    void *main_thread; /* the last block that lua_close() frees */
};

static inline bool owns(const struct pool *pool, const void *block)
{
    return (uintptr_t)block - (uintptr_t)pool->arena < ARENA_SIZE;
}

static inline void *take(struct pool *pool, size_t size)
{
    size_t class = (size - 1) / GRAIN, rounded = (class + 1) * GRAIN;

    if (size <= LARGEST && pool->free[class]) {
        struct block *block = pool->free[class];

        pool->free[class] = block->next;
        __builtin_prefetch(block->next); /* the collector freed them in no order */
        return block;
    }
    if (size <= LARGEST && owns(pool, pool->unused + rounded)) {
        pool->unused += rounded;
        return pool->unused - rounded;
    }
    return pool->fallback(pool->fallback_data, NULL, 0, size);
}

static inline void give_back(struct pool *pool, struct block *block, size_t size)
{
    block->next = pool->free[(size - 1) / GRAIN];
    pool->free[(size - 1) / GRAIN] = block;
}

G_GNUC_NO_INLINE static void *pass_on(struct pool *pool, void *block, size_t old_size, size_t size)
{
    bool is_last = block == pool->main_thread;

    block = pool->fallback(pool->fallback_data, block, old_size, size);
    if (is_last) {
        munmap(pool->arena, ARENA_SIZE);
        g_free(pool);
    }
    return block;
}

G_GNUC_NO_INLINE static void *move(struct pool *pool, void *block, size_t old_size, size_t size)
{
    void *moved = take(pool, size);

    if (moved) {
        memcpy(moved, block, MIN(size, old_size));
        give_back(pool, block, old_size);
    }
    return moved;
}

/* What is rare is kept out of line, so that the rest needs no stack frame. */
static void *allocate(void *data, void *block, size_t old_size, size_t size)
{
    struct pool *pool = data;

    if (!block)
        return size ? take(pool, size) : NULL;
    if (!owns(pool, block))
        return pass_on(pool, block, old_size, size);
    if (size)
        return move(pool, block, old_size, size);
    give_back(pool, block, old_size);
    return NULL;
}

void allocator_install(lua_State *L)
{
#ifdef __SANITIZE_ADDRESS__ /* it would hide every use after free */
    return;
#endif
    char *arena =
        mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (arena == MAP_FAILED)
        return;
    madvise(arena, ARENA_SIZE, MADV_HUGEPAGE); /* a fault for each 4 KB is a tenth of a short run */

    struct pool *pool = g_new0(struct pool, 1);

    pool->arena = pool->unused = arena;
    pool->fallback = lua_getallocf(L, &pool->fallback_data);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    pool->main_thread = lua_getextraspace(lua_tothread(L, -1));
    lua_pop(L, 1);
    lua_setallocf(L, allocate, pool);
}
