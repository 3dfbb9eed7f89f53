/*
 * Adds a session's samples to a tally.
 *
 * The kernel takes longer to list its symbols than a short recording takes to read, and a
 * compiler's take a third as long as a long one. So samples that need those wait, while other
 * threads get them. The order in which they are added does not depend on timing.
 */
#pragma once

#include "analysis/stack_filter.h"
#include "analysis/tally.h"
#include "session/session.h"

struct waiting_samples {
    GQueue queue;
    struct arena memory;
    bool lacks_names;
};

struct sampler {
    struct tally *tally;
    struct session *session;
    struct stack_filter *filter; /* or NULL */
    enum stack_detail detail;
    bool counts; /* each sample weighs 1, and not its period */

    /* The rest starts as zeros. */
    struct waiting_samples for_kernel;
    size_t kernel_bytes;                 /* of all the records that have waited there */
    struct waiting_samples older, newer; /* for a large file, or only for their turn */
};

void sampler_add(struct sampler *sampler, const struct event *event, const char *group);

/* Adds the samples that are waiting. */
void sampler_catch_up(struct sampler *sampler);

/* Drops them. The session may be gone. */
void sampler_clear(struct sampler *sampler);
