/*
 * A record is a view of bytes as they were recorded. Nothing is decoded until it is asked for:
 * here the words that any record may have, in sample.h and sideband.h the rest. The reader hands
 * out only records that are long enough for what their type promises.
 */
#pragma once

#include "data/event_type.h"

#define NO_TIME UINT64_MAX

struct record {
    const uint8_t *bytes;          /* from the perf_event_header on */
    const struct event_type *type; /* never NULL for a sample */
    uint64_t time;                 /* or NO_TIME */
    uint32_t size;
    uint16_t misc;
    uint8_t kind; /* enum record_kind */
    bool swap;
};

/* Where a record has one of the words of struct id_layout, given by its offsetof; or NULL. */
static inline const uint8_t *record_word(const struct record *record, size_t member)
{
    if (!record->type || record->kind >= RECORD_ATTR)
        return NULL;
    if (record->kind == RECORD_SAMPLE) {
        uint8_t offset = ((const uint8_t *)&record->type->in_sample)[member];

        return offset ? record->bytes + offset : NULL;
    }

    uint8_t from_end = ((const uint8_t *)&record->type->in_trailer)[member];

    return from_end ? record->bytes + record->size - from_end : NULL;
}

#define RECORD_WORD(record, member) record_word(record, offsetof(struct id_layout, member))

static inline void record_read_time(struct record *record)
{
    const uint8_t *at = RECORD_WORD(record, time);

    if (at)
        record->time = load64(at, record->swap);
}

/* Each of these returns false, or -1, when the record does not carry the value. */

static inline bool record_thread(const struct record *record, int32_t *pid, int32_t *tid)
{
    const uint8_t *at = RECORD_WORD(record, tid);

    *pid = at ? (int32_t)load32(at, record->swap) : -1;
    *tid = at ? (int32_t)load32(at + 4, record->swap) : -1;
    return at;
}

static inline int32_t record_cpu(const struct record *record)
{
    const uint8_t *at = RECORD_WORD(record, cpu);

    return at ? (int32_t)load32(at, record->swap) : -1;
}

static inline bool record_id(const struct record *record, uint64_t *id)
{
    const uint8_t *at = RECORD_WORD(record, id);

    *id = at ? load64(at, record->swap) : 0;
    return at;
}

static inline bool record_stream_id(const struct record *record, uint64_t *id)
{
    const uint8_t *at = RECORD_WORD(record, stream_id);

    *id = at ? load64(at, record->swap) : 0;
    return at;
}

/* PERF_RECORD_MISC_KERNEL, _USER, _GUEST_KERNEL and so on. */
static inline unsigned record_cpumode(const struct record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool record_is_guest(const struct record *record)
{
    return record_cpumode(record) == PERF_RECORD_MISC_GUEST_KERNEL ||
           record_cpumode(record) == PERF_RECORD_MISC_GUEST_USER;
}

/* What lies between the header and the sample id. */
static inline struct cursor record_body(const struct record *record)
{
    bool has_trailer = record->type && record->kind < RECORD_ATTR && record->kind != RECORD_SAMPLE;
    size_t trailer = has_trailer ? record->type->trailer_size : 0;

    return cursor_over(record->bytes + RECORD_HEADER_SIZE,
                       record->size - RECORD_HEADER_SIZE - trailer, record->swap);
}

/* simpleperf numbers its own records from here, and has their sizes' upper halves in `misc`. */
enum {
    SIMPLEPERF_RECORDS = 32768,
    SIMPLEPERF_KALLSYMS,
    SIMPLEPERF_SPLIT = SIMPLEPERF_RECORDS + 4, /* a piece of a record that is over 64 KB */
    SIMPLEPERF_TRACING_DATA = SIMPLEPERF_RECORDS + 9,
};

/* Of a whole TRACING_DATA record. perf's formats follow the record proper; simpleperf's do not. */
static inline bool formats_are_within(const uint8_t *record, bool swap)
{
    enum {
        SIZE_OF_PERFS = 16
    };

    return load32(record, swap) == SIMPLEPERF_TRACING_DATA ||
           load16(record + 6, swap) > SIZE_OF_PERFS;
}
