#include "data/sorter.h"

#include "base/prefetch.h"

enum {
    PREFETCH_DISTANCE = 64 /* in records */
};

static inline bool precedes(const struct run *a, const struct run *b)
{
    return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static void close_run(struct sorter *sorter)
{
    if (!sorter->open.chunk)
        return;
    if (sorter->count == sorter->capacity) {
        sorter->capacity = MAX(64, 2 * sorter->capacity);
        sorter->heap = g_renew(struct run, sorter->heap, sorter->capacity);
    }

    size_t at = sorter->count++;

    for (; at && precedes(&sorter->open, &sorter->heap[(at - 1) / 2]); at = (at - 1) / 2)
        sorter->heap[at] = sorter->heap[(at - 1) / 2];
    sorter->heap[at] = sorter->open;
    sorter->open.chunk = NULL;
}

/* Puts a run in the place of the heap's top. */
static inline void replace_top(struct sorter *sorter, struct run run)
{
    struct run *heap = sorter->heap;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < sorter->count; at = child) {
        child += child + 1 < sorter->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &run))
            break;
        heap[at] = heap[child];
    }
    heap[at] = run;
}

void sorter_start_run(struct sorter *sorter, uint64_t time, struct chunk *chunk)
{
    close_run(sorter);
    chunk->references++;
    sorter->open = (struct run){time, sorter->sequence++, chunk, chunk->record_count, 0};
}

void sorter_end_round(struct sorter *sorter)
{
    sorter->safe = MAX(sorter->safe, sorter->previous_round);
    sorter->previous_round = sorter->newest;
}

void sorter_release(struct sorter *sorter, uint64_t time)
{
    sorter->safe = MAX(sorter->safe, MIN(time, sorter->newest));
}

bool sorter_drain(struct sorter *sorter, struct batch *batch)
{
    close_run(sorter);
    while (batch->count < G_N_ELEMENTS(batch->records) && batch->bytes < CHUNK_SIZE) {
        if (!sorter->count || (sorter->heap->time > sorter->safe && sorter->held <= sorter->window))
            return false;

        struct run run = *sorter->heap;
        const struct record *record = &run.chunk->records[run.next++];

        /* The batch was last touched by the other core, and the run a round ago. */
        prefetch_to_write(
            &batch->records[(batch->count + PREFETCH_DISTANCE) % G_N_ELEMENTS(batch->records)]);
        __builtin_prefetch(&run.chunk->records[MIN(run.next + PREFETCH_DISTANCE, run.end)]);
        batch->records[batch->count++] = *record;
        batch->bytes += record->size;
        sorter->held -= sorter_cost(record);
        sorter->released = MAX(sorter->released, run.time);
        if (run.next < run.end) {
            run.time = sorter_time(sorter, record + 1);
        } else {
            g_ptr_array_add(batch->chunks, run.chunk);
            run = sorter->heap[--sorter->count];
        }
        replace_top(sorter, run);
    }
    return true;
}

void sorter_clear(struct sorter *sorter)
{
    close_run(sorter);
    for (size_t i = 0; i < sorter->count; i++)
        chunk_unref(sorter->heap[i].chunk);
    g_free(sorter->heap);
    *sorter = (struct sorter){0};
}
