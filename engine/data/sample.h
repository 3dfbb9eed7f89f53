/*
 * The parts of a PERF_RECORD_SAMPLE. A part that was not recorded is zero or empty here: ask
 * event_type_has() to tell. Pointers lead into the record.
 */
#pragma once

#include "data/record.h"

struct registers {
    uint64_t abi;        /* PERF_SAMPLE_REGS_ABI_NONE in a kernel thread */
    uint64_t mask;       /* by the architecture's enum perf_event_*_regs */
    struct words values; /* one for each bit of mask */
};

/* The counts of PERF_SAMPLE_READ or of a READ record. */
struct counters {
    uint64_t format; /* read_format */
    uint64_t time_enabled, time_running;
    uint32_t count;
    uint64_t first_value;
    struct words rest;
};

struct counter {
    uint64_t value, id, lost;
};

struct branch {
    uint64_t from, to;
    bool mispredicted, predicted, in_transaction, aborted;
    uint16_t cycles;
    uint8_t type, new_type;
};

struct sample {
    struct counters counters;
    struct words callchain; /* with PERF_CONTEXT_* markers; a deferred user part is merged in */
    struct bytes raw;
    struct words branches; /* three words each: see sample_branch() */
    struct words branch_counters;
    struct registers user_registers, interrupt_registers;
    struct bytes user_stack;  /* the part that the kernel filled */
    uint64_t user_stack_size; /* the room that it had */
    uint64_t weight;
    uint16_t instruction_latency, weight3; /* PERF_SAMPLE_WEIGHT_STRUCT */
    uint64_t data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
    struct bytes aux;
};

/* False if the record is too short, which the reader has ruled out for those it hands out. */
bool sample_parse(const struct record *record, struct sample *sample);
bool sample_parses(struct record record);

/* Those that follow the raw data. */
#define SAMPLE_TAIL_PARTS (~(uint64_t)((PERF_SAMPLE_BRANCH_STACK - 1) | PERF_SAMPLE_IDENTIFIER))

static inline void sample_take_usual_parts(struct cursor *cursor, const struct event_type *type,
                                           struct sample *sample)
{
    if (event_type_has(type, PERF_SAMPLE_CALLCHAIN))
        sample->callchain = cursor_words(cursor, cursor_u64(cursor), 1);
    if (event_type_has(type, PERF_SAMPLE_RAW))
        sample->raw = cursor_bytes(cursor, cursor_u32(cursor));
}

/* sample_parses(), in a few instructions for the usual sample. */
static inline bool sample_is_whole(const struct record *record)
{
    struct cursor cursor = cursor_over(record->bytes, record->size, record->swap);
    struct sample unused;

    if (event_type_has(record->type, PERF_SAMPLE_READ | SAMPLE_TAIL_PARTS))
        return sample_parses(*record);
    cursor_take(&cursor, record->type->fixed_size);
    sample_take_usual_parts(&cursor, record->type, &unused);
    return !cursor.overrun;
}

bool counters_parse(struct cursor *cursor, uint64_t read_format, struct counters *counters);
struct counter counters_at(const struct counters *counters, size_t index);

static inline size_t sample_branch_count(const struct sample *sample)
{
    return sample->branches.count / 3;
}

struct branch sample_branch(const struct sample *sample, size_t index);

static inline bool registers_get(const struct registers *registers, unsigned number,
                                 uint64_t *value)
{
    if (!registers->values.count || number >= 64 || !(registers->mask >> number & 1))
        return false;
    *value = words_at(registers->values,
                      __builtin_popcountll(registers->mask & ((UINT64_C(1) << number) - 1)));
    return true;
}

/* The cheap ones, which need no sample_parse(). */

static inline uint64_t sample_word(const struct record *record, unsigned offset)
{
    return offset ? load64(record->bytes + offset, record->swap) : 0;
}

static inline uint64_t sample_ip(const struct record *record)
{
    return sample_word(record, record->type->ip_offset);
}

static inline uint64_t sample_addr(const struct record *record)
{
    return sample_word(record, record->type->addr_offset);
}

size_t sample_counters_size(const struct record *record);

/* Needs no cursor, since the reader has checked the sizes that it steps over. */
static inline struct bytes sample_raw(const struct record *record)
{
    const struct event_type *type = record->type;
    const uint8_t *at = record->bytes + type->fixed_size;

    if (!event_type_has(type, PERF_SAMPLE_RAW))
        return (struct bytes){0};
    if (event_type_has(type, PERF_SAMPLE_READ))
        at += sample_counters_size(record);
    if (event_type_has(type, PERF_SAMPLE_CALLCHAIN))
        at += 8 + 8 * load64(at, record->swap);
    return (struct bytes){at + 4, load32(at, record->swap)};
}
