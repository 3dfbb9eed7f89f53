/* What the reader writes must be whole records, whatever it has read. */
#pragma once

#include <stdlib.h>

#include "data/abi.h"
#include "python/events.h"

static inline void check_records(const struct events *events)
{
    const struct perf_event_header *record;
    size_t offset = 0;

    for (; offset < events->records->len; offset += record->size) {
        record = (const struct perf_event_header *)(events->records->data + offset);
        if (!record->size || record->size % sizeof(uint64_t))
            abort();
    }
    if (offset != events->records->len)
        abort();
}
