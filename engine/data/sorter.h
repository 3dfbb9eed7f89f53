/*
 * Puts records in time order, holding as few as it safely can.
 *
 * The recorder empties each CPU's ring in turn, so what it writes is a series of sorted runs, and
 * merging those is cheaper than sorting. After each pass over the rings it writes a round marker.
 * A record that pass N missed was made after pass N began, which is after everything in pass N-1.
 * So at the end of pass N, whatever is no later than the newest record of pass N-1 is safe to
 * release. Failing all else, the oldest records go once a window is full.
 *
 * Equal times keep the order in which they were written. A record with no time goes first.
 */
#pragma once

#include "data/chunk.h"

struct run {
    uint64_t time; /* of its next record */
    uint64_t sequence;
    struct chunk *chunk; /* a reference */
    uint32_t next, end;  /* in the chunk's records */
};

/* Zeroed memory is an empty sorter that holds nothing back: set its window. */
struct sorter {
    uint64_t window; /* the most bytes to hold */
    bool is_off;     /* keep the order in which records were written */
    uint64_t late;   /* samples that came after later ones had been released */

    struct run *heap;
    size_t count, capacity;
    struct run open; /* still growing */
    uint64_t open_time, sequence, held;
    uint64_t newest, previous_round, safe, released;
};

/* A bounded stretch of sorted records, and the references that keep their bytes. */
struct batch {
    size_t count, bytes;
    GPtrArray *chunks;
    struct record records[2048];
};

static inline uint64_t sorter_time(const struct sorter *sorter, const struct record *record)
{
    return record->time == NO_TIME || sorter->is_off ? 0 : record->time;
}

/* A record costs its bytes and its entry, and at worst a run of its own. */
static inline size_t sorter_cost(const struct record *record)
{
    return record->size + sizeof(struct record) + sizeof(struct run);
}

/* The rare half of sorter_add(). */
void sorter_start_run(struct sorter *sorter, uint64_t time, struct chunk *chunk);

static inline void sorter_add(struct sorter *sorter, const struct record *record,
                              struct chunk *chunk)
{
    uint64_t time = sorter_time(sorter, record);

    if (chunk != sorter->open.chunk || time < sorter->open_time)
        sorter_start_run(sorter, time, chunk);
    if (chunk->record_count == chunk->record_capacity)
        chunk_grow_records(chunk);
    chunk->records[chunk->record_count++] = *record;
    sorter->open.end = chunk->record_count;
    sorter->open_time = time;
    sorter->newest = MAX(sorter->newest, time);
    sorter->held += sorter_cost(record);
    sorter->late += time && time < sorter->released && record->kind == RECORD_SAMPLE;
}

void sorter_end_round(struct sorter *sorter);

/* Nothing earlier than this time is coming. With NO_TIME, all that is held can go. */
void sorter_release(struct sorter *sorter, uint64_t time);

/* Moves what is safe into the batch. True if that filled it. Batches must be released in order. */
bool sorter_drain(struct sorter *sorter, struct batch *batch);

void sorter_clear(struct sorter *sorter);
