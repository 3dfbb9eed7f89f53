#include "python/snapshot.h"

enum {
    BLOCK_SIZE = 1024,
    MAX_BLOCKS = MAX_RANGES,
    MAX_IDLE_WALKS = 16, /* after which a block leaves the footprint */
};

struct block {
    uint64_t address;
    const uint8_t *copy; /* NULL if this snapshot does not have it */
    unsigned idle_walks;
};

struct snapshot {
    struct memory *memory;
    GArray *blocks; /* the footprint's, in order of address */
    bool is_whole;
    size_t used;
    uint8_t bytes[2 * MAX_BLOCKS * BLOCK_SIZE];
};

void footprint_clear(struct footprint *footprint)
{
    g_clear_pointer(&footprint->blocks, g_array_unref);
}

struct snapshot *snapshot_new(void)
{
    return g_new0(struct snapshot, 1);
}

void snapshot_free(struct snapshot *snapshot)
{
    g_free(snapshot);
}

static void drop_idle_blocks(GArray *blocks)
{
    struct block *all = (struct block *)blocks->data;
    size_t kept = 0;

    for (size_t i = 0; i < blocks->len; i++)
        if (all[i].copy && all[i].idle_walks++ < MAX_IDLE_WALKS && kept < MAX_BLOCKS)
            all[kept++] = all[i];
    g_array_set_size(blocks, kept);
}

static struct block *block_at(GArray *blocks, uint64_t address)
{
    size_t low = 0, high = blocks->len;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (g_array_index(blocks, struct block, middle).address < address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == blocks->len || g_array_index(blocks, struct block, low).address != address)
        g_array_insert_vals(blocks, low, &(struct block){.address = address}, 1);
    return &g_array_index(blocks, struct block, low);
}

/* Neighbours become one range, which the kernel copies in one go. */
static size_t join_blocks(const GArray *blocks, enum copy_order order, struct range *ranges)
{
    const struct block *all = (const struct block *)blocks->data;
    size_t count = 0;

    for (size_t i = 0; i < blocks->len; i++) {
        uint64_t address = all[order == UPWARD ? i : blocks->len - 1 - i].address;
        struct range *last = count ? &ranges[count - 1] : NULL;

        if (last &&
            (address == last->address + last->size || address + BLOCK_SIZE == last->address))
            *last = (struct range){MIN(address, last->address), last->size + BLOCK_SIZE};
        else
            ranges[count++] = (struct range){address, BLOCK_SIZE};
    }
    return count;
}

void snapshot_take(struct snapshot *snapshot, struct memory *memory, struct footprint *footprint,
                   enum copy_order order)
{
    struct range ranges[MAX_BLOCKS];

    if (!footprint->blocks)
        footprint->blocks = g_array_new(false, false, sizeof(struct block));
    drop_idle_blocks(footprint->blocks);

    size_t count = join_blocks(footprint->blocks, order, ranges), placed = 0;

    snapshot->used = count ? memory_read_ranges(memory, ranges, count, snapshot->bytes) : 0;
    for (size_t i = 0; i < count; i++)
        for (size_t offset = 0; offset < ranges[i].size; offset += BLOCK_SIZE, placed += BLOCK_SIZE)
            block_at(footprint->blocks, ranges[i].address + offset)->copy =
                placed + BLOCK_SIZE <= snapshot->used ? snapshot->bytes + placed : NULL;
    snapshot->memory = memory;
    snapshot->blocks = footprint->blocks;
    snapshot->is_whole = true;
}

static bool copy_late(struct snapshot *snapshot, struct block *block)
{
    uint8_t *copy = snapshot->bytes + snapshot->used;

    snapshot->is_whole = false;
    if (snapshot->used + BLOCK_SIZE > sizeof(snapshot->bytes) ||
        !memory_read(snapshot->memory, block->address, copy, BLOCK_SIZE))
        return false;
    snapshot->used += BLOCK_SIZE;
    block->copy = copy;
    return true;
}

bool snapshot_get(struct snapshot *snapshot, uint64_t address, void *to, size_t size)
{
    if (address % size)
        return false;

    struct block *block = block_at(snapshot->blocks, address - address % BLOCK_SIZE);

    if (!block->copy && !copy_late(snapshot, block))
        return false;
    block->idle_walks = 0;
    memcpy(to, block->copy + address % BLOCK_SIZE, size);
    return true;
}

bool snapshot_was_whole(const struct snapshot *snapshot)
{
    return snapshot->is_whole;
}
