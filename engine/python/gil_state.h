/* A GIL as it stands in the memory of its process. */
#pragma once

#include "python/runtime.h"

enum {
    COND_SIZE = 48,
    GIL_LOCKS_SIZE = 4 * COND_SIZE, /* two condition variables and two mutexes, from `cond` on */
    MAX_WAITER_NODES = 256,
};

struct gil_state {
    uint64_t interval_us;
    uint64_t last_holder; /* a PyThreadState */
    int32_t locked;       /* -1 if the GIL does not exist yet */
    uint64_t switches;    /* from one thread to another */
    uint8_t cond[COND_SIZE];
};

static inline uint64_t gil_interval_ns(const struct gil_state *state)
{
    return MIN(state->interval_us, (uint64_t)INT64_MAX / 1000) * 1000;
}

/* The address of the condition variable of an interpreter's GIL; 0 if it has none. */
uint64_t gil_of_interpreter(struct runtime *runtime, uint64_t interpreter);

/* False if there is no GIL with its condition variable there. */
bool gil_state_read(struct gil_state *state, struct runtime *runtime, uint64_t cond);

/* What has been learnt of the C library's condition variables. Zeroed memory is nothing. */
struct cond_knowledge {
    bool is_ruled_out[2];
};

struct cond_waiters {
    int count; /* -1 if it cannot be told */
    uint64_t cond;
    size_t futex_count;
    uint64_t futexes[MAX_WAITER_NODES]; /* musl's waiters each sleep on a word of their own */
};

void cond_read_waiters(struct cond_waiters *waiters, const struct gil_state *state,
                       struct runtime *runtime, uint64_t cond, struct cond_knowledge *knowledge);

/* Whether a thread that sleeps on this futex is one of them. */
bool cond_has_futex(const struct cond_waiters *waiters, uint64_t futex);
