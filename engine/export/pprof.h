/* A tally of stacks by address as pprof's profile.proto, compressed with gzip. */
#pragma once

#include <stdio.h>

#include "analysis/tally.h"

/* The tags of a thread's samples. What is unknown is NULL. */
struct pprof_thread {
    const char *comm, *pid, *tid;
};

struct pprof_about {
    const char *event, *unit;
    uint64_t started_ns, duration_ns; /* 0 if unknown */

    /* Each group of the tally is the number of one of these, from 1. */
    const struct pprof_thread *threads;
    size_t thread_count;
};

/* False if zlib has no memory. An error in writing is left in the file's flag. */
bool pprof_write(FILE *out, const struct tally *tally, const struct pprof_about *about);
