/*
 * The target's threads, with all that descend from them, and the samples that are about them.
 *
 * A wake-up or a migration is raised in whoever causes it, so events that follow the target's
 * threads miss it. Such a tracepoint is opened on whole CPUs instead. The kernel cannot filter it
 * by a set of threads that grows, so that is done here, before anything is written.
 */
#pragma once

#include "record/descriptors.h"

struct family_rules {
    bool starts_at_exec;   /* the descriptors' threads are not the target yet */
    bool inherits;         /* new threads and processes belong to it */
    bool keeps_its_doings; /* what it does to other tasks is kept too */
};

/* NULL if no open event has a subject_offset. */
struct family *family_new(const struct descriptors *descriptors, struct family_rules rules);
void family_free(struct family *family);

/*
 * Learns of births and deaths from all that the rings hold now. Call it after peeking at the
 * records to filter: a fork may lie in another ring than the child's wake-up, but it came first.
 */
void family_update(struct family *family);

/*
 * The record, or a copy of it that says less, if it is to be kept; else NULL. Where another task
 * raised it, *name may be set to a record that names that task. Both last until the next call.
 */
const struct perf_event_header *family_filter(struct family *family,
                                              const struct perf_event_header *record, int cpu,
                                              const struct perf_event_header **name);
