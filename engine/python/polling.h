/*
 * Holds and waits of a GIL that has no shim, from looking at it about once a millisecond. The GIL
 * says who holds it, libc's condition variable how many wait, and /proc which threads those are.
 * A change is put halfway between two looks, so shares come out right on average.
 */
#pragma once

#include "python/gil_state.h"
#include "python/thread_list.h"

/* Zeroed memory is a GIL that has not been looked at. */
struct polling {
    uint64_t looked_at, switches;
    uint64_t contended_since; /* in the hold that is open; or 0 */
    struct cond_knowledge knowledge;
    size_t next_thread;
    bool has_cpu_times; /* the kernel keeps them */
};

/* `holder` is NULL if the GIL is free. Returns false if some waiter is none of the known threads.
 */
bool poll_gil(struct polling *polling, const struct gil_state *state, struct python_thread *holder,
              struct intervals *gil, struct thread_list *threads);
