/* What the files of this folder share. */
#pragma once

#include "sched/scheduler.h"

struct cpu {
    struct sched_thread *thread; /* or NULL */
    int64_t switched;            /* the time of its latest switch, or NEVER */
};

/* The fields of a tracepoint, found once. */
struct fields_in_use {
    const struct tracepoint *tracepoint;
    const struct field *at[3];
};

struct scheduler {
    struct session *session;
    struct sched_options options;
    struct sched_hooks hooks;

    GPtrArray *threads, *recorded; /* the first owns them all */
    struct sched_thread *idle;     /* stands for every CPU's idle task */
    struct table by_tid, by_kernel_id;
    struct table strangers; /* by tid: tasks that are in the recording only as wakers */
    bool is_namespaced, is_system_wide;

    struct table cpus;     /* NO_CPU has an entry too, which never holds a thread */
    int64_t latest_switch; /* or NEVER */
    bool has_window;       /* --time */
    int64_t window_start, window_stop;
    struct fields_in_use switch_fields, wake_fields;
};

/* threads.c */

void threads_init(struct scheduler *scheduler);
void threads_clear(struct scheduler *scheduler);
void threads_rename(struct scheduler *scheduler, struct sched_thread *thread, const char *comm);

/* Frees the ids of a thread that has gone. */
void threads_forget(struct scheduler *scheduler, const struct sched_thread *thread);

/* The task is not recorded, but woke or moved one that is. */
struct sched_thread *threads_stranger(struct scheduler *scheduler, int32_t tid, const char *comm);
bool threads_is_stranger(const struct scheduler *scheduler, const struct task *task);

/* The thread in which an event happened; NULL if that is the idle task or is not known. */
struct sched_thread *threads_of_task(struct scheduler *scheduler, const struct task *task);

/* The same for a tracepoint, which also gives the kernel's id of it and perhaps its name. */
struct sched_thread *threads_firing(struct scheduler *scheduler, const struct task *task,
                                    int32_t kernel_id, const char *comm);

/* states.c */

struct cpu *states_cpu(struct scheduler *scheduler, int32_t number);
void states_enter(struct scheduler *scheduler, struct sched_thread *thread, enum thread_state state,
                  int64_t time);
void states_arrive(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu,
                   int64_t time);
void states_wake(struct scheduler *scheduler, struct sched_thread *thread, int64_t time,
                 struct sched_thread *waker);

/* This thread, or with NULL none, is on the CPU, whatever the model had there. */
void states_occupy(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu);

/* The thread is not where the model has it, so nothing is known of it since its last change. */
void states_lose(struct scheduler *scheduler, struct sched_thread *thread);

/* Ends the thread's last stretch: at `time`, or when it exited. */
void states_finish(struct scheduler *scheduler, struct sched_thread *thread, int64_t time);

/* The thread is about to leave a CPU on which the model does not have it. */
void states_missed_arrival(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu,
                           int64_t time);

/* The thread leaves its CPU; with STATE_NONE, for good. */
void states_depart(struct scheduler *scheduler, struct sched_thread *thread,
                   enum thread_state state, int64_t time);
void states_note_switch(struct scheduler *scheduler, struct cpu *cpu, int64_t time);
