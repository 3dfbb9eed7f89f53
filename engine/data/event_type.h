/* One of the events that a recording was made with: its attr, its name and its records' layout. */
#pragma once

#include "data/abi.h"
#include "data/tracepoint.h"

/* Where a record keeps the words that say who, when and where. 0 means that it has none. */
struct id_layout {
    uint8_t tid, time, id, stream_id, cpu;
};

struct event_type {
    struct perf_event_attr attr; /* in this machine's byte order */
    struct bytes attr_bytes;     /* as recorded */
    uint64_t attr_flags; /* the bit fields as a word, with those that attr has no name for */
    GArray *ids;         /* of uint64_t */
    unsigned index;      /* in the header's list */
    bool swap;

    char *name; /* "cpu-clock:ppp", "sched:sched_switch"; never NULL once in a header */
    bool name_is_recorded;
    char *unit;                          /* of a counter; may be NULL */
    double scale;                        /* of a counter */
    const struct tracepoint *tracepoint; /* NULL for other events, and when the format is missing */

    /* Offsets from the start of a sample, and back from the end of any other record. */
    struct id_layout in_sample, in_trailer;
    uint8_t ip_offset, addr_offset, period_offset;
    uint8_t fixed_size;   /* of a sample's header and single words: the variable parts follow */
    uint8_t trailer_size; /* 0 without sample_id_all */
};

struct event_type *event_type_new(struct bytes attr, struct words ids, bool swap);
void event_type_free(struct event_type *type);

/* Gives it the name that was recorded, of at most `limit` bytes, unless that is empty. */
void event_type_name(struct event_type *type, const char *name, size_t limit);

/* Enters the type under each of its ids. */
void event_type_index_ids(struct event_type *type, struct table *by_id);

static inline bool event_type_has(const struct event_type *type, uint64_t sample_bits)
{
    return type->attr.sample_type & sample_bits;
}

/* config is a PERF_COUNT_SW_*. */
static inline bool event_type_is_software(const struct event_type *type, uint64_t config)
{
    return type->attr.type == PERF_TYPE_SOFTWARE && type->attr.config == config;
}
