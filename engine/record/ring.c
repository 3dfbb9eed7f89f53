#include "record/ring.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(const struct perf_event_attr *attr, int tid, int cpu, int leader,
                    unsigned long flags)
{
    struct perf_event_attr copy = *attr; /* the kernel writes to one that is too big */

    return syscall(SYS_perf_event_open, &copy, tid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
}

int ring_open(struct ring *ring, const struct perf_event_attr *attr, int tid, int cpu, size_t size)
{
    size_t page = getpagesize();
    int fd = perf_event_open(attr, tid, cpu, -1, 0);

    if (fd < 0)
        return errno;

    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED) {
        int failure = errno;

        close(fd);
        return failure;
    }
    *ring = (struct ring){fd, (void *)memory, memory + page, size, false};
    return 0;
}

void ring_close(struct ring *ring)
{
    if (!ring->control)
        return;
    munmap(ring->control, getpagesize() + ring->size);
    close(ring->fd);
    ring->control = NULL;
}

struct ring_span ring_peek(const struct ring *ring)
{
    uint64_t tail = ring->control->data_tail;
    size_t size = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - tail;
    size_t start = tail & (ring->size - 1), first = MIN(size, ring->size - start);

    return (struct ring_span){{{ring->data + start, first}, {ring->data, size - first}}, size};
}

void ring_consume(struct ring *ring, const struct ring_span *span)
{
    ring->has_filled |= ring_peek(ring).size + UINT16_MAX >= ring->size;
    __atomic_store_n(&ring->control->data_tail, ring->control->data_tail + span->size,
                     __ATOMIC_RELEASE);
}

const struct perf_event_header *ring_record(const struct ring_span *span, size_t offset,
                                            void *scratch)
{
    const struct bytes *first = &span->parts[0], *second = &span->parts[1];

    if (offset >= first->size)
        return (const void *)(second->data + (offset - first->size));

    /* The kernel aligns records to 8 bytes, so a header is never split. */
    const struct perf_event_header *record = (const void *)(first->data + offset);
    size_t before_end = first->size - offset;

    if (record->size <= before_end)
        return record;
    memcpy(scratch, record, before_end);
    memcpy((uint8_t *)scratch + before_end, second->data, record->size - before_end);
    return scratch;
}
