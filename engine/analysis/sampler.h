/*
 * Adds a session's samples to a tally.
 *
 * The kernel takes longer to list its symbols than a short recording takes to read. So the first
 * samples that need them wait, while another thread gets them. How many does not depend on timing.
 */
#pragma once

#include "analysis/stack_filter.h"
#include "analysis/tally.h"
#include "session/session.h"

struct sampler {
    struct tally *tally;
    struct session *session;
    struct stack_filter *filter; /* or NULL */
    enum stack_detail detail;
    bool counts; /* each sample weighs 1, and not its period */

    /* The rest starts as zeros. */
    GQueue postponed;
    size_t postponed_bytes; /* so far, ever */
};

void sampler_add(struct sampler *sampler, const struct event *event, const char *group);

/* Adds the samples that are waiting. */
void sampler_catch_up(struct sampler *sampler);

/* Drops them. The session may be gone. */
void sampler_clear(struct sampler *sampler);
