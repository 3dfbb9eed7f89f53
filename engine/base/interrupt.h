/* Ctrl-C as a flag: loops look at it, and nothing blocks for longer than INTERRUPT_POLL_MS. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

enum {
    INTERRUPT_POLL_MS = 100
};

extern atomic_int interrupt_signal;

/*
 * Catches SIGINT, SIGTERM and SIGHUP. The same again while the flag is set kills the process. But
 * signals that programs send within a second count as one, since timeout(1) and sudo deliver theirs
 * twice.
 */
void interrupt_catch(void);

struct temporary_file {
    int folder;
    char name[32];
};

/* Has the file removed if a second signal kills the process. */
void interrupt_will_remove(const struct temporary_file *file);
void interrupt_will_not_remove(const struct temporary_file *file);

static inline bool interrupted(void)
{
    return atomic_load_explicit(&interrupt_signal, memory_order_relaxed);
}
