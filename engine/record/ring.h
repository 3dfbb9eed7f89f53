/* One CPU's ring buffer, which all events on that CPU write to. */
#pragma once

#include "base/cursor.h"
#include "data/abi.h"

struct ring {
    int fd;
    struct perf_event_mmap_page *control; /* NULL when it is not open */
    const uint8_t *data;
    size_t size;
    bool has_filled; /* at some time, a record may not have fitted */
};

/* What a ring holds at one moment. The second part is what wrapped around. */
struct ring_span {
    struct bytes parts[2];
    size_t size;
};

/* Opens an event as perf_event_open() does, and maps its ring. Returns 0 or an errno. */
int ring_open(struct ring *ring, const struct perf_event_attr *attr, int tid, int cpu, size_t size);
void ring_close(struct ring *ring);

struct ring_span ring_peek(const struct ring *ring);
void ring_consume(struct ring *ring, const struct ring_span *span);

/* The record at an offset. One that wraps around is put together in scratch, of 64 KiB. */
const struct perf_event_header *ring_record(const struct ring_span *span, size_t offset,
                                            void *scratch);

/* The system call, which libc does not wrap. */
int perf_event_open(const struct perf_event_attr *attr, int tid, int cpu, int leader,
                    unsigned long flags);
