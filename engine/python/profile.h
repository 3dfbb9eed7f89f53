/*
 * The Python stacks of the threads that are running, with or without the GIL. Each thread's samples
 * add up to the CPU time that the kernel has counted for it, also on a busy machine.
 */
#pragma once

#include "python/process.h"

enum {
    MAX_THREADS_ASKED = 16,       /* at one look; the others have their turn at the next */
    ACCOUNTING_LAG_NS = 10000000, /* the longest that the kernel's counts stay behind */
};

/* `holder` is NULL if the GIL is free. */
void sample_running_threads(struct process *process, struct python_thread *holder);
