/*
 * Adds up weights by group (a thread's name, say) and stack. Tens of thousands of stacks are
 * cheaper here than as Lua values, which every collection would have to visit.
 */
#pragma once

#include "analysis/moments.h"
#include "base/arena.h"
#include "base/table.h"
#include "stack/stack.h"

/* Sums wrap. */
struct weights {
    uint64_t weight;
    uint64_t second; /* of samples, their number; in a comparison, the weight in the base */
};

static inline void weights_add(struct weights *sum, struct weights more)
{
    sum->weight += more.weight;
    sum->second += more.second;
}

struct tally_entry {
    const char *group;
    struct weights weights;
    struct stack *stack; /* follows the entry in memory; NULL for a line */
    uint32_t index;
};

enum {
    TALLY_BATCH = 16
};

struct tally {
    GPtrArray *entries; /* in the order in which they came */
    struct table by_hash;
    GStringChunk *groups;
    const char *latest_group; /* saves a look-up while one thread keeps running */
    struct arena memory;
    struct moments *moments; /* NULL unless the tally keeps times */

    /* What was added but not yet looked up. In a batch, the cache misses overlap. */
    struct waiting_entry {
        struct tally_entry entry;
        uint64_t key, time;
        size_t room; /* of its stack */
    } waiting[TALLY_BATCH];
    size_t waiting_count;

    GPtrArray *frames; /* see tally_list_frames() */
    struct table frame_numbers;
};

void tally_init(struct tally *tally, bool keeps_times);
void tally_clear(struct tally *tally);

/*
 * Copies the group and the stack. Without a stack, the group is a line that is already folded. The
 * time may be NO_TIME.
 */
void tally_add(struct tally *tally, const char *group, const struct stack *stack,
               struct weights weights, uint64_t time);

/* Adds all the entries of another tally, without their times. */
void tally_add_all(struct tally *tally, const struct tally *other);

/* Brings the entries up to date. Call it before reading them. */
void tally_flush(struct tally *tally);

/* Brings `frames` up to date: each frame once, as the entries have them, from leaf to root. */
void tally_list_frames(struct tally *tally);

/* Its place in that list, from 1; 0 if it came later. */
static inline size_t tally_frame_number(const struct tally *tally, const struct frame *frame)
{
    return GPOINTER_TO_SIZE(table_get(&tally->frame_numbers, (uintptr_t)frame));
}

/* What a group spent in a place: a function, say, or a line. */
struct place_total {
    const char *group;
    uint32_t place;
    uint32_t counted; /* the last entry in the total, from 1 */
    uint64_t self, total;
};

/* An array of struct place_total, in the order in which they came. places is by frame number. */
GArray *tally_totals(const struct tally *tally, const uint32_t *places);
