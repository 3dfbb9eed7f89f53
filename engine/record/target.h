/* Tells when the last of the recorded processes has ended. They are awaited one after the other. */
#pragma once

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

struct target {
    const GArray *pids;    /* of int */
    size_t awaited;        /* those before it have ended */
    struct pollfd *polled; /* the caller's to poll; it stands for the awaited process */
};

void target_init(struct target *target, const GArray *pids, struct pollfd *polled);
void target_clear(struct target *target);

/* Call it after each poll. A target without processes never ends. */
bool target_has_ended(struct target *target);
