/*
 * The thread that records: it empties the rings, or reads the counts, into a file, a feed or
 * both, until the target ends, Ctrl-C is pressed, an output fails or it is told to stop.
 */
#pragma once

#include "record/feed.h"
#include "record/producer.h"

struct drain_plan {
    struct descriptors *descriptors;
    int file;                  /* appended to; or -1 */
    struct producer *producer; /* or NULL */
    struct feed *feed;         /* or NULL */
    GArray *pids;          /* of int: the recording ends with the last of these, if there are any */
    int count_interval_ms; /* 0 when events are sampled */
};

struct drain_totals {
    uint64_t samples, lost;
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
