/* Writes down what happens to one GIL. None of this allocates, blocks or calls Python. */
#pragma once

#include <stdbool.h>

#include "shim/journal.h"

struct shim_gil {
    struct journal *journal;
    int32_t holder; /* or 0 */
    int32_t last_holder;
    bool may_sum;          /* the last holder's drop is in the journal */
    bool has_lost;         /* since the last entry */
    uint64_t switches;     /* from one thread to another */
    uint64_t requested_at; /* when a waiter asked the holder to yield; or 0 */
};

/* These are called with the GIL's mutex locked. */
void note_wait(struct shim_gil *gil);
void note_timeout(struct shim_gil *gil, uint64_t switches_before);
void note_take(struct shim_gil *gil);
void note_drop(struct shim_gil *gil);

/* The calling thread has stood back until another took the GIL. */
void note_handover(void);

/* The calling thread is that of a new process. */
void forget_thread(void);
