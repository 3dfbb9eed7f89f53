/*
 * The thread that records: it empties the rings, or reads the counts, into a file, a feed or
 * both, until one of the reasons below ends it.
 */
#pragma once

#include "record/family.h"
#include "record/feed.h"
#include "record/producer.h"
#include "record/unwinding.h"

struct drain_plan {
    struct descriptors *descriptors;
    int file;                    /* appended to; or -1 */
    struct producer *producer;   /* or NULL */
    struct unwinding *unwinding; /* or NULL; all records go through it */
    struct feed *feed;           /* or NULL */
    GArray *pids;          /* of int: the recording ends with the last of these, if there are any */
    int count_interval_ms; /* 0 when events are sampled */
    struct family_rules family;
    int compression;     /* zstd's level for the file, or 0 */
    int64_t delay_ms;    /* after so long, the delayed events are enabled */
    int64_t duration_ms; /* from then on; 0 for no limit */
    uint64_t max_size;   /* of what is added to the file; 0 for no limit */
};

enum drain_end {
    DRAIN_GOES_ON,
    DRAIN_STOPPED, /* by drain_stop(), a signal, or an output that failed */
    DRAIN_TARGET_ENDED,
    DRAIN_TIME_IS_UP,
    DRAIN_FILE_IS_FULL,
};

struct drain_totals {
    enum drain_end end;
    int64_t ended_at; /* by g_get_monotonic_time() */
    uint64_t samples, lost;
    unsigned compression_ratio;
    int file_error;       /* an errno, or 0 */
    GHashTable *binaries; /* with a file: the struct build_id of each path of mapped code */
};

struct drain;

/* What the plan refers to must last until drain_stop(), which also ends the feed. */
struct drain *drain_start(const struct drain_plan *plan);

/* Waits for the recording to end by itself. */
void drain_wait(struct drain *drain);

/* Disables the events and saves what is left. The totals last until drain_free(). */
const struct drain_totals *drain_stop(struct drain *drain);
void drain_free(struct drain *drain);
