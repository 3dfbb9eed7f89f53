/*
 * Turns what happens to a GIL into events. Each hold and each wait is written as its two edges, or,
 * if it is brief and the recording is growing fast, added to its thread's sums. Totals stay exact
 * either way. Every wait that overlaps a written hold is written too, so a reader can work out whom
 * that hold kept waiting; the sums say how much waiting the other holds caused.
 *
 * Any call is allowed in any state, and time never runs backwards, whatever times are given.
 */
#pragma once

#include "python/events.h"

/* In the order of EVENT_GIL_BRIEF's fields, after the first two. */
struct sums {
    int64_t holds, hold_ns, longest_hold_ns, contended_ns, blocking_ns;
    int64_t waits, wait_ns, longest_wait_ns, handover_ns;
};

/* What a thread did between its last drop and its next request. */
struct handover {
    uint64_t ns;
    bool yielded; /* it was made to drop, so it wanted the GIL all that time */
};

/* A thread's side. Zeroed memory and a tid are a thread that has done nothing. */
struct contender {
    int32_t tid;
    struct intervals *gil; /* the one that it last used */
    uint64_t active_at;
    uint64_t contended_at_drop; /* the GIL's all_contended_ns then */

    GList link; /* among the waiters; its data is NULL while the thread is not one */
    uint64_t waiting_since, yielded_ns;
    bool is_wait_written;
    bool has_wait_stack; /* for whoever reads stacks: this wait's has been read */

    struct sums sums;
    uint64_t sums_from, sums_until; /* 0 while there are none */
};

/* A GIL's side. */
struct intervals {
    struct events *events;
    int32_t pid;
    uint64_t address; /* of its condition variable, by which events name it */
    uint64_t now;
    GQueue waiters;
    uint64_t all_contended_ns;

    struct contender *holder; /* or NULL */
    uint64_t held_since, contended_ns, blocking_ns;
    bool is_hold_written;
};

static inline bool is_waiting(const struct contender *thread)
{
    return thread->link.data;
}

void intervals_wait(struct intervals *gil, struct contender *thread, uint64_t time,
                    struct handover handover);
void intervals_take(struct intervals *gil, struct contender *thread, uint64_t time,
                    struct handover handover);

/* Ends the hold, if there is one. */
void intervals_drop(struct intervals *gil, uint64_t time);

/* Ends a thread's wait or hold, if it has one. */
void intervals_leave(struct contender *thread, uint64_t time);

/* Brief holds that came one after the other, from a time on, with nothing else between. */
void intervals_add_run(struct intervals *gil, struct contender *thread, uint64_t from,
                       uint64_t holds, uint64_t hold_ns);

/* Writes the start of every open interval. */
void intervals_flush(struct intervals *gil);

/* Abandons the open intervals, as readers do at the GIL's end. */
void intervals_forget(struct intervals *gil);

/* The same where something was missed, which it writes down. */
void intervals_note_loss(struct intervals *gil, uint64_t time);

void contender_flush(struct contender *thread);
