/*
 * Our own records. Every event that we sample has IDENTIFIER, IP, TID, TIME and CPU
 * (lua/perf/record/attr.lua), so these words can be found without knowing a record's event.
 */
#pragma once

#include "data/abi.h"

struct sample_start {
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
};

/* The end of each of the kernel's other records. */
struct trailer {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t id;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
    struct trailer trailer;
};

struct fork_record { /* or EXIT */
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[16]; /* the kernel's may be shorter */
    struct trailer trailer;
};

/* The start of an MMAP2 record, as it is with PERF_RECORD_MISC_MMAP_BUILD_ID. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint8_t build_id_size, reserved[3], build_id[BUILD_ID_MAX];
    uint32_t prot, flags;
    char path[];
};

struct count_record {
    struct perf_event_header header;
    uint64_t id;
    int32_t cpu;
    uint32_t thread;     /* an index into the THREAD_MAP record */
    uint64_t reading[3]; /* the value, the time enabled and the time running */
};

struct count_round_record {
    struct perf_event_header header;
    uint64_t final, time;
};

#define FINISHED_ROUND ((struct perf_event_header){RECORD_FINISHED_ROUND, 0, RECORD_HEADER_SIZE})

static inline const struct trailer *trailer_of(const struct perf_event_header *record)
{
    return (const struct trailer *)((const char *)record + record->size) - 1;
}

/* A report of events lost up to one of the kernel's records, which gives it a time and a thread. */
static inline struct lost_record lost_until(const struct perf_event_header *record, int cpu,
                                            uint64_t count)
{
    const struct sample_start *sample = (const struct sample_start *)record;
    struct trailer trailer =
        record->type == RECORD_SAMPLE
            ? (struct trailer){sample->pid, sample->tid, sample->time, cpu, 0, sample->id}
            : *trailer_of(record);

    return (struct lost_record){
        {RECORD_LOST, 0, sizeof(struct lost_record)}, trailer.id, count, trailer};
}
