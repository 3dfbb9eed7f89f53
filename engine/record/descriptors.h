/*
 * The descriptors of a recording: one for each event, CPU and thread. Each CPU's share is opened,
 * enabled and closed by one worker of a pool.
 *
 * Nothing here knows what to do about a refusal. descriptors_open() stops and reports it; the
 * caller changes an event or drops a thread, and calls again.
 */
#pragma once

#include <glib.h>

#include "record/ring.h"

struct descriptor {
    int fd; /* or -1 */
    uint64_t id;
};

/* How to open one event. */
struct event_setup {
    struct perf_event_attr attr; /* size is 0 for an event that is left out */
    size_t leader;               /* its group's first event; itself if it has no group */
    char *filter;                /* in the syntax of tracefs, or NULL */
    GArray *cpus;                /* of int: the only CPUs that have it; or NULL */
    int cgroup;                  /* the descriptor of the only cgroup to record, or -1 */
    bool is_delayed;             /* it is for descriptors_enable_delayed() to enable */
    bool skips_recorder;         /* its samples of this very process are dropped */

    /*
     * For a tracepoint about one thread that may fire in any other: where its payload names that
     * thread; else 0. It is opened on whole CPUs, and record/family.h picks the target's samples.
     */
    size_t subject_offset;
};

struct refusal {
    int error; /* an errno, or 0 */
    bool is_of_filter;
    size_t event, thread;
};

struct share {
    int cpu;                        /* -1: whichever the thread runs on */
    struct ring ring;               /* not open when events are only counted */
    struct descriptor *descriptors; /* by event, then by thread */
    size_t opened;                  /* where opening resumes */
    struct refusal refusal;
};

struct descriptors {
    struct share *shares;
    struct event_setup *events;
    int *tids; /* -1: every thread; 0: dropped */
    size_t share_count, event_count, thread_count;
    size_t workers;
};

/* cpus and tids are arrays of int. All events start as left out. */
struct descriptors *descriptors_new(const GArray *cpus, const GArray *tids, size_t event_count,
                                    size_t workers);
void descriptors_free(struct descriptors *descriptors);

/*
 * Gives each CPU a ring, or none of them. Returns 0 or an errno. A ring belongs to an event of our
 * own, described by attr, that never fires: one of the target's would hang up when its thread
 * ended.
 */
int descriptors_map(struct descriptors *descriptors, const struct perf_event_attr *attr,
                    size_t ring_size);

/*
 * Takes the setup's filter and cpus over. If the event changes, what was opened of it and of its
 * group is closed: all its records have one layout.
 */
void descriptors_set_event(struct descriptors *descriptors, size_t event,
                           const struct event_setup *setup);

/* Opens nothing more on a thread. */
void descriptors_drop_thread(struct descriptors *descriptors, size_t thread);

/* Opens what is not open yet. */
struct refusal descriptors_open(struct descriptors *descriptors);

/* Those that are neither delayed nor enabled by an exec. */
void descriptors_enable(struct descriptors *descriptors);
void descriptors_enable_delayed(struct descriptors *descriptors);
void descriptors_disable(struct descriptors *descriptors);

static inline struct descriptor *descriptor_at(const struct descriptors *descriptors, size_t share,
                                               size_t event, size_t thread)
{
    return &descriptors->shares[share].descriptors[event * descriptors->thread_count + thread];
}

/* The ids of an event's open descriptors: an array of uint64_t. */
GArray *descriptors_ids(const struct descriptors *descriptors, size_t event);

/* How many events the kernel has dropped on a share's CPU; 0 where it does not tell. */
uint64_t descriptors_lost(const struct descriptors *descriptors, size_t share);
