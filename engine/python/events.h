/*
 * What the reader sees, as ordinary records of perf.data. Its events are tracepoints of the group
 * "python", whose fields are 64-bit numbers and at most one string. docs/gil-model.md describes
 * them.
 */
#pragma once

#include "base/clock.h"
#include "base/table.h"
#include "python/proc.h"

enum event_kind {
    EVENT_PROCESS,
    EVENT_THREAD,
    EVENT_STACK,
    EVENT_GIL_BEGIN,
    EVENT_GIL_END,
    EVENT_GIL_LOST,
    EVENT_GIL_WAIT,
    EVENT_GIL_WAIT_END,
    EVENT_GIL_TAKE,
    EVENT_GIL_DROP,
    EVENT_GIL_BRIEF,
    EVENT_GIL_HOLDER,
    EVENT_GIL_WAITER,
    EVENT_PARKED,
    EVENT_COUNT,
};

enum {
    MAX_NUMBERS = 12,
    MAX_FRAMES = 1024,            /* nearest the leaf; a stack of so many counts as truncated */
    FIRST_TRACEPOINT_ID = 0xff00, /* above any that the kernel hands out */
};

/* The id of an event's samples is this plus its number. The kernel's ids count up from 1. */
#define FIRST_SAMPLE_ID (UINT64_C(1) << 60)

struct event_format {
    const char *name;
    const char *numbers[MAX_NUMBERS];
    const char *text;
    bool has_stack; /* and a period */
};

extern const struct event_format event_formats[EVENT_COUNT];

struct python_stack {
    uint64_t native_ip; /* below the leaf; or 0 */
    uint64_t position;  /* a hash of every frame's instruction */
    size_t count;
    uint64_t frames[MAX_FRAMES]; /* the leaf first */
};

/* Whose an event is, and when it happened on the monotonic clock. */
struct moment {
    int32_t pid, tid;
    uint64_t time;
};

struct events {
    GByteArray *records;
    int64_t clock_offset; /* from the monotonic clock to the recording's */
    bool describes_tasks; /* no kernel event tells of names, maps and exits */
    uint64_t first_id;    /* of the recording's events, for the records that are no samples */

    uint64_t now;
    uint64_t complete_until; /* a record of an earlier moment is given this time */
    uint64_t debt;           /* in bytes: what was written beyond the allowance */
    uint32_t made_up_tids;   /* how many; see thread_by_own_tid() */
    GHashTable *functions;   /* the number of each, by its name in the recording */
};

void events_init(struct events *events);
void events_clear(struct events *events);

/* Reads the clock. The time that has passed pays off some of the debt. */
uint64_t events_advance(struct events *events);

/* To keep a recording small, a hold or a wait that is shorter than this goes into sums. */
uint64_t events_shortest_interval(const struct events *events);

/* By how much sampling should slow down for the same reason; 1 if not at all. */
unsigned events_slowdown(const struct events *events);

/* Whether so much has been written that nothing more should be read for now. */
bool events_are_overdrawn(const struct events *events);

/* `numbers` has those of the event's format, in order. */
void events_add(struct events *events, enum event_kind kind, struct moment moment,
                const int64_t *numbers, const char *text);
void events_add_stack(struct events *events, enum event_kind kind, struct moment moment,
                      const int64_t *numbers, const struct python_stack *stack, uint64_t period);

/* The address that stands for line 0 of a function. Past a limit, all new ones share one. */
uint64_t events_function(struct events *events, const char *name, const char *file);

void events_add_comm(struct events *events, struct moment moment, const char *comm, bool is_exec);
void events_add_mapping(struct events *events, struct moment moment, const struct mapping *map);
void events_add_exit(struct events *events, struct moment moment);

/* Moves the records up to a time to the end of `ready`. No earlier one will be made. */
void events_complete(struct events *events, uint64_t until, GByteArray *ready);
