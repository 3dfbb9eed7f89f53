#include "analysis/span_store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOVES_MAX = 4,
    RESERVED_MAX = (16 << 20) / sizeof(struct span),
    BLOCK_SIZE = SPANS_PER_BLOCK * sizeof(struct span),
};

void span_pool_clear(struct span_pool *pool)
{
    g_clear_pointer(&pool->file, fclose);
}

void span_store_clear(struct span_store *store)
{
    store->pool->reserved -= store->capacity;
    g_clear_pointer(&store->blocks, g_array_unref);
    g_free(store->recent);
    *store = (struct span_store){.pool = store->pool};
}

static int by_start(const void *a, const void *b)
{
    const struct span *x = a, *y = b;

    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    return (x->stop > y->stop) - (x->stop < y->stop);
}

static double length(const struct span *span)
{
    return (double)span->stop - (double)span->start;
}

static void absorb(struct span *blur, const struct span *span)
{
    double area = blur->height * length(blur) + span->height * length(span);

    blur->stop = MAX(blur->stop, span->stop);
    blur->height = length(blur) > 0 ? area / length(blur) : 0;
    blur->value = NO_VALUE;
    blur->detail = 0;
}

/* Joins the spans of each style that fit in one grain, keeping the area that they cover. */
static void blur(struct span_store *store)
{
    struct span *at = store->recent, *latest[STYLE_LIMIT] = {0};
    const struct span_pool *pool = store->pool;
    size_t count = store->recent_count, kept = 0;
    double grain = ((double)pool->extent.last - (double)pool->extent.first) / pool->resolution;

    for (size_t i = 0; i < count; i++) {
        struct span **open = &latest[at[i].style];

        if (*open && (double)at[i].stop - (double)(*open)->start <= grain) {
            absorb(*open, &at[i]);
        } else {
            *open = &at[kept++];
            **open = at[i];
        }
    }
    store->is_blurred |= kept < count;
    store->recent_count = kept;
}

static bool write_blocks(struct span_pool *pool, const struct span *spans, size_t count)
{
    ssize_t size = count * sizeof(*spans);

    if (!pool->file)
        pool->file = tmpfile();
    pool->has_failed = !pool->file || pwrite(fileno(pool->file), spans, size,
                                             (off_t)pool->block_count * BLOCK_SIZE) != size;
    return !pool->has_failed;
}

/* The later half stays, so that a span which comes a little late still finds its place. */
static void file_older_half(struct span_store *store)
{
    size_t count = store->recent_count / 2 / SPANS_PER_BLOCK * SPANS_PER_BLOCK;

    if (!count || !write_blocks(store->pool, store->recent, count))
        return;
    if (!store->blocks)
        store->blocks = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < count / SPANS_PER_BLOCK; i++, store->pool->block_count++)
        g_array_append_val(store->blocks, store->pool->block_count);
    store->filed += count;
    store->last_filed_start = store->recent[count - 1].start;
    store->recent_count -= count;
    memmove(store->recent, store->recent + count, store->recent_count * sizeof(struct span));
}

static bool grow(struct span_store *store)
{
    size_t capacity = MAX(store->capacity * 2, 4);
    struct span *recent = g_try_renew(struct span, store->recent, capacity);

    if (!recent)
        return false;
    store->pool->reserved += capacity - store->capacity;
    store->recent = recent;
    store->capacity = capacity;
    return true;
}

static void sort_recent(struct span_store *store)
{
    if (store->is_unsorted)
        qsort(store->recent, store->recent_count, sizeof(struct span), by_start);
    store->is_unsorted = false;
}

/* Whether a span came so late that it belongs among those in the file. */
static bool is_tangled(const struct span_store *store)
{
    return store->filed && store->recent[0].start < store->last_filed_start;
}

static bool is_crowded(const struct span_store *store)
{
    return !store->capacity || store->recent_count > store->capacity / 2;
}

static bool make_room(struct span_store *store)
{
    const struct span_pool *pool = store->pool;

    sort_recent(store);
    if (pool->resolution && (store->is_blurred || span_store_count(store) >= pool->resolution))
        blur(store);
    if (is_crowded(store) && pool->reserved >= RESERVED_MAX && !pool->has_failed &&
        !is_tangled(store))
        file_older_half(store);
    return !is_crowded(store) || grow(store);
}

static void extend(struct span_extent *extent, const struct span *span)
{
    if (!extent->is_known)
        *extent = (struct span_extent){true, span->start, span->stop, span->height};
    extent->first = MIN(extent->first, span->start);
    extent->last = MAX(extent->last, span->stop);
    extent->peak = MAX(extent->peak, span->height);
}

bool span_store_add(struct span_store *store, const struct span *span)
{
    if (store->recent_count == store->capacity && !make_room(store))
        return false;
    extend(&store->extent, span);
    extend(&store->pool->extent, span);

    /* Many spans come a place or two late, which is not worth a sort. */
    struct span *first = store->recent, *at = first + store->recent_count++;

    for (int moves = 0; at > first && span->start < at[-1].start; moves++, at--) {
        if (moves == MOVES_MAX) {
            store->is_unsorted = true;
            break;
        }
        *at = at[-1];
    }
    *at = *span;
    return true;
}

const struct span *span_store_get(struct span_store *store, size_t index)
{
    struct span_pool *pool = store->pool;
    uint32_t block;

    if (index >= store->filed)
        return &store->recent[index - store->filed];
    block = g_array_index(store->blocks, uint32_t, index / SPANS_PER_BLOCK);
    if (pool->cached_block != block + 1) {
        pool->cached_block = 0;
        if (pread(fileno(pool->file), pool->cache, BLOCK_SIZE, (off_t)block * BLOCK_SIZE) !=
            BLOCK_SIZE)
            return NULL;
        pool->cached_block = block + 1;
    }
    return &pool->cache[index % SPANS_PER_BLOCK];
}

static bool take_back_from_file(struct span_store *store)
{
    while (store->capacity < span_store_count(store)) {
        if (!grow(store))
            return false;
    }
    for (size_t i = 0; i < store->filed; i++) {
        const struct span *span = span_store_get(store, i);

        if (!span)
            return false;
        store->recent[store->recent_count + i] = *span;
    }
    store->recent_count += store->filed;
    store->filed = 0;
    store->is_unsorted = true;
    g_array_set_size(store->blocks, 0);
    return true;
}

bool span_store_sort(struct span_store *store)
{
    sort_recent(store);
    if (is_tangled(store) && !take_back_from_file(store))
        return false;
    sort_recent(store);
    return true;
}

static void cover(double *columns, double from, double to, double height)
{
    for (size_t column = from; column < to; column++)
        columns[column] += (MIN(to, column + 1.0) - MAX(from, (double)column)) * height;
}

bool span_store_cover(struct span_store *store, struct span_coverage *coverage)
{
    for (size_t i = 0; i < span_store_count(store); i++) {
        const struct span *span = span_store_get(store, i);

        if (!span)
            return false;

        double from = MAX(((double)span->start - coverage->origin) / coverage->step, 0);
        double to = MIN(((double)span->stop - coverage->origin) / coverage->step, coverage->width);
        double **shares = &coverage->shares[span->style];

        if (from >= to)
            continue;
        if (!*shares)
            *shares = g_new0(double, coverage->width);
        cover(*shares, from, to, span->height);
    }
    return true;
}

void span_coverage_clear(struct span_coverage *coverage)
{
    for (int style = 0; style < STYLE_LIMIT; style++)
        g_clear_pointer(&coverage->shares[style], g_free);
}
