/*
 * Decodes a session's context switches, wake-ups, forks and exits into the state of each thread.
 * It adds up the time in each state, and leaves all else to its hooks. docs/scheduling.md says what
 * each kind of recording can tell.
 */
#pragma once

#include "session/session.h"

enum thread_state {
    STATE_NONE, /* not seen yet, or gone */
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_SLEEPING,
    STATE_BLOCKED,
    STATE_UNKNOWN,
    STATE_COUNT
};

/* What can be measured: the stretches of each state, and these. */
enum {
    LENGTH_WOKEN = STATE_COUNT, /* the waits for a CPU that follow a wake-up */
    LENGTH_OFF_CPU,             /* from the end of one run to the start of the next */
    LENGTH_COUNT
};

enum {
    NO_CPU = -1
};

/* Times are signed, as in Lua. Those that may be missing are NEVER then. */
#define NEVER INT64_MIN

struct sched_thread {
    enum thread_state state;
    int32_t cpu; /* where it runs or last ran, or NO_CPU */
    int64_t since;
    unsigned number; /* from 1 in order of appearance; 0 while only tracepoints' fields name it */
    bool is_woken;   /* it is runnable because it was woken or created, not preempted */
    bool is_leaving; /* sched_switch has said that the next switch record leaves it as `reason` */
    enum thread_state reason;
    int64_t runs, totals[STATE_COUNT];
    int64_t missed_wakeups; /* how often it came back from sleep with no wake-up recorded */
    int64_t doubtful; /* the nanoseconds of those sleeps, of which any part may have been a wait */
    int64_t doubtful_blocked;   /* of those, the uninterruptible ones */
    struct sched_thread *waker; /* the idle task stands for an interrupt; NULL if unknown */

    int32_t pid, tid;
    int32_t kernel_id; /* its tid in the kernel's own pid namespace */
    char *comm;        /* or NULL */
    int64_t exit_time;
    int64_t seen_at;    /* when an event first happened in it, if that was before any switch */
    int64_t early_wake; /* when it was last woken while still on a CPU */
    int64_t run_ended;
    void *lengths[LENGTH_COUNT]; /* for the hook `measured` to use */
};

/*
 * Hooks hear only of recorded threads, and `ended`, `changed`, `lost` and `left` may be NULL. They
 * may call back in, and may leave by longjmp: nothing is held across them.
 */
struct sched_hooks {
    void (*appeared)(void *data, struct sched_thread *thread);
    void (*renamed)(void *data, struct sched_thread *thread);

    /* A stretch of thread->state ends at `stop`. */
    void (*ended[STATE_COUNT])(void *data, struct sched_thread *thread, int64_t stop,
                               enum thread_state next);
    /* For the lengths in options.measured, unless the recording's end cut the stretch short. */
    void (*measured)(void *data, struct sched_thread *thread, unsigned length, int64_t start,
                     int64_t stop);
    void (*changed)(void *data, struct sched_thread *thread);
    void (*lost)(void *data, int64_t start, int64_t stop, uint64_t count, int32_t cpu);

    /* The present event has the stack on which the thread will leave its CPU; and it has left. */
    void (*sampled)(void *data, struct sched_thread *thread);
    void (*left)(void *data, struct sched_thread *thread);
    void *data;
};

/* What the recording has, and what is wanted of it. */
struct sched_options {
    bool has_switches, has_switch_records, has_wakeup_new, has_switch_stacks;
    bool has_all_wakeups; /* also those that other tasks raised: see record/family.h */
    bool keeps_wakers;
    unsigned measured; /* a bit for each length */
};

struct scheduler *scheduler_new(struct session *session, const struct sched_options *options,
                                const struct sched_hooks *hooks);
void scheduler_free(struct scheduler *scheduler);

/* Each takes events of one kind, and ignores those that lack what it needs. */
void scheduler_switch(struct scheduler *scheduler, const struct event *sched_switch);
void scheduler_wake(struct scheduler *scheduler, const struct event *sched_waking);
void scheduler_stack(struct scheduler *scheduler, const struct event *context_switches);
void scheduler_sight(struct scheduler *scheduler, const struct event *any_sample);
void scheduler_record(struct scheduler *scheduler, const struct event *sideband);

/* Closes the stretches that are still open. */
void scheduler_finish(struct scheduler *scheduler);

/* The time up to which the states are known. */
int64_t scheduler_now(const struct scheduler *scheduler);

/* Whether the recording has shown itself to be of whole CPUs, and not of chosen processes. */
bool scheduler_is_system_wide(const struct scheduler *scheduler);

/* The thread with the ids that samples and records carry; 0 is the idle task. comm may be NULL. */
struct sched_thread *scheduler_recorded(struct scheduler *scheduler, int32_t pid, int32_t tid,
                                        const char *comm);

/* The thread that a tracepoint's field names, which may not be a recorded one. */
struct sched_thread *scheduler_named(struct scheduler *scheduler, int32_t kernel_id,
                                     const char *comm);
