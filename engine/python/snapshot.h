/*
 * The parts of a process's memory that hold one thread's frames, copied in one call.
 *
 * Following a chain of frames read by read would take so long that the thread would have moved on.
 * But its frames lie where they lay a millisecond ago, so each walk leaves a footprint, and the
 * next one starts by copying all of that.
 */
#pragma once

#include "python/memory.h"

/* Zeroed memory is an empty one. */
struct footprint {
    GArray *blocks;
};

void footprint_clear(struct footprint *footprint);

struct snapshot;

struct snapshot *snapshot_new(void);
void snapshot_free(struct snapshot *snapshot);

/* Of addresses. Each part is copied a moment later than the one before it. */
enum copy_order {
    UPWARD,
    DOWNWARD,
};

void snapshot_take(struct snapshot *snapshot, struct memory *memory, struct footprint *footprint,
                   enum copy_order order);

/* Up to eight aligned bytes. What the copy lacks is read now, and joins the footprint. */
bool snapshot_get(struct snapshot *snapshot, uint64_t address, void *to, size_t size);

/* Whether everything that was asked for is from the one copy. */
bool snapshot_was_whole(const struct snapshot *snapshot);
