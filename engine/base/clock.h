/* The system's clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    NS_PER_SECOND = 1000000000
};

static inline int64_t timespec_ns(struct timespec time)
{
    return time.tv_sec * (int64_t)NS_PER_SECOND + time.tv_nsec;
}

/* 0 if there is no such clock, as when the process whose CPU time it counts has gone. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
