/* Waits on a pthread condition until a time as g_get_monotonic_time() counts it. */
#pragma once

#include <glib.h>
#include <pthread.h>

static inline void cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t until_us)
{
    struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};

    pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until);
}
