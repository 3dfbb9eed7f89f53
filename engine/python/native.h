/*
 * Where a thread is in native code, from a perf event that exists only while one long hold lasts.
 * The rest of the time the program pays nothing. Where perf events are forbidden, it stays unknown.
 */
#pragma once

#include "python/events.h"
#include "record/ring.h"

/* Zeroed memory is closed. */
struct ip_sampler {
    struct ring ring;
};

void ip_sampler_open(struct ip_sampler *sampler, int tid);
void ip_sampler_close(struct ip_sampler *sampler);

/* The latest address in user space since the last call; or 0. */
uint64_t ip_sampler_read(struct ip_sampler *sampler);

/*
 * The kernel takes many milliseconds over the first event on any task. This opens an idle one, to
 * be kept for as long as others may follow. Returns its descriptor, or -1 with errno set.
 */
int open_idle_event(void);

/* Has the recording say what is mapped at an address. `described` keeps what it has said. */
void describe_mapping(GArray *described, struct events *events, struct moment moment, uint64_t ip);
