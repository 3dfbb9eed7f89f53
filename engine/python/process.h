/* One Python process while it is watched: what the files that each watch one side of it share. */
#pragma once

#include "python/listener.h"
#include "python/native.h"
#include "python/polling.h"
#include "python/replay.h"

enum watching {
    WATCH_GIL,     /* holds, waits, and their stacks */
    WATCH_HOLDERS, /* only the stacks, beside uprobes that time the holds */
    WATCH_STACKS,  /* the stacks of running threads, for a profile */
    WATCH_THREADS, /* those, and the stacks of threads that are off their CPUs */
};

static inline bool is_profiling(enum watching watching)
{
    return watching == WATCH_STACKS || watching == WATCH_THREADS;
}

/* What all processes are watched with. */
struct instruments {
    enum watching watching;
    struct events events;
    struct walker *walker;
    bool has_listener, has_cpu_times;
    int idle_event;     /* -1 where perf events are forbidden */
    uint64_t period_ns; /* since the last look */
};

/* The hold that was last seen, and what is being learnt of it. */
struct hold_watch {
    int32_t tid; /* or 0 */
    uint64_t switches, held_since;
    uint64_t first_seen_at;
    uint64_t position; /* of its stack */
    bool is_scrutinized, has_times;
    struct cpu_times times;
    struct ip_sampler sampler;
};

struct gil {
    struct intervals intervals;
    struct delivery delivery; /* its journal is NULL without a shim */
    struct replay replay;
    struct polling polling;
    struct hold_watch hold;
    uint64_t interval_ns;
    uint64_t alive_at, progress; /* of its journal, at the last look */
    unsigned looks;
};

struct process {
    struct instruments *instruments;
    struct runtime runtime;
    struct thread_list threads;
    struct codes codes;
    GPtrArray *gils;
    GPtrArray *awaited_gils; /* the addresses of those whose journal may be on its way */
    GArray *described_maps;
    uint64_t found_at, surveyed_at;
    bool has_strangers; /* threads that the last survey did not find */

    /* See profile.c. */
    uint64_t cpu_ns, busy_at;
    size_t next_thread;

    /* See parked.c. */
    struct {
        size_t next;
        size_t unvisited; /* since the process last ran */
    } parked;
};

static inline struct events *events_of(struct process *process)
{
    return &process->instruments->events;
}

static inline struct moment moment_at(const struct process *process, uint64_t time)
{
    return (struct moment){process->threads.pid, process->threads.pid, time};
}

static inline struct python_stack *read_stack(struct process *process, struct python_thread *thread)
{
    return walker_walk(process->instruments->walker, &process->runtime, &process->codes,
                       thread->state, &thread->footprint);
}

/* Takes the runtime over. With any other finding than FOUND_PYTHON, only journals can be read. */
struct process *process_new(struct instruments *instruments, struct runtime *runtime,
                            enum finding finding);

/* Writes that the process is there, as of a time. */
void process_announce(struct process *process, uint64_t time);

/* Finds the threads and the GILs that there are now. */
void process_survey(struct process *process);

/* Each returns false once the process has exited or called exec. */
bool process_is_alive(struct process *process);
bool process_look(struct process *process);
bool process_flush(struct process *process);

/* Writes the end of everything. Its threads end too if it `has_exited`. */
void process_end(struct process *process, bool has_exited);
void process_free(struct process *process);
