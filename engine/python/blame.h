/*
 * The stacks of a GIL's holder and of its waiters. The holder's is taken while the hold lasts: by
 * the time of a release, CPython has usually gone on to the next function.
 */
#pragma once

#include "python/process.h"

/* `holder` is NULL if the GIL is free. */
void sample_holder(struct process *process, struct gil *gil, const struct gil_state *state,
                   struct python_thread *holder);

/* Reads the stack of each wait once. Returns false if a waiter's thread state is not known. */
bool sample_waiters(struct process *process, struct gil *gil);
