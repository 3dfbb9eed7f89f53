/*
 * The thread that watches the Python processes of a recording from outside, without stopping them.
 * About a thousand times a second it reads the shims' journals, the GILs and some stacks; every
 * 50 ms it hands what it has seen to the recorder.
 */
#pragma once

#include "python/process.h"
#include "record/producer.h"

struct watcher;

struct watch_plan {
    const GArray *pids; /* of int */
    bool are_named;     /* by the user, who expects to hear of each */
    bool has_descendants, has_everyone;
    unsigned frequency; /* of the looks, at most */
    int clock;          /* the recording's */
    bool describes_tasks;
    uint64_t first_id; /* see struct events */
};

struct watcher *watcher_new(enum watching watching);

/* Makes ready for shims. Returns the value of their SHIM_VARIABLE, or NULL. */
const char *watcher_listen(struct watcher *watcher, GError **error);

void watcher_start(struct watcher *watcher, const struct watch_plan *plan);
struct producer *watcher_producer(struct watcher *watcher);
void watcher_free(struct watcher *watcher);
