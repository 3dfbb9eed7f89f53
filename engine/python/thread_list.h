/* The threads of one Python process: which thread state is whose, their names, and their ends. */
#pragma once

#include "python/frames.h"
#include "python/intervals.h"

struct python_thread {
    struct contender contender; /* has its tid */
    int32_t own_tid;            /* in its pid namespace */
    uint64_t state;             /* its PyThreadState; 0 if that is not known */
    uint64_t interpreter, ident;
    uint64_t listed_at; /* when it was last among its interpreter's threads */
    struct footprint footprint;
    char comm[COMM_SIZE];
    char *name;
    unsigned name_attempts;

    /* See polling.c. */
    struct {
        bool waits, is_certain, goes_on;
        uint64_t yielded_at, cpu_ns;
    } poll;

    /* See profile.c. */
    struct {
        uint64_t charged_ns, woke_at_ns;
        bool is_counted, has_slept;
    } cpu;

    uint64_t parked_after_ns; /* its CPU time when parked.c last took its stack */
};

struct thread_list {
    int32_t pid, own_pid;    /* the second in its own pid namespace */
    struct runtime *runtime; /* NULL if the process cannot be read */
    struct events *events;
    char comm[COMM_SIZE];
    GPtrArray *all;
    struct table by_own_tid;
    GArray *interpreters; /* their addresses, as of the last census */

    uint64_t registry; /* threading._active; 0 until it is found */
    uint64_t registry_sought_at;
    size_t next_to_rename;
};

static inline struct python_thread *thread_of_contender(struct contender *contender)
{
    return (struct python_thread *)contender;
}

static inline struct moment moment_of(const struct thread_list *threads,
                                      const struct python_thread *thread, uint64_t time)
{
    return (struct moment){threads->pid, thread->contender.tid, time};
}

void thread_list_init(struct thread_list *threads, int pid, struct runtime *runtime,
                      struct events *events);
void thread_list_clear(struct thread_list *threads);

/* The thread that says it has this id. It may have exited by now. NULL if there are too many. */
struct python_thread *thread_by_own_tid(struct thread_list *threads, int32_t own_tid,
                                        uint64_t time);

/* The thread of a PyThreadState; NULL if it is none of this process's. */
struct python_thread *thread_by_state(struct thread_list *threads, uint64_t state);

/* Goes through the interpreters' lists. Returns how many threads it found. */
size_t thread_list_take_census(struct thread_list *threads);

/* Those that the last census missed and that no longer exist. */
GPtrArray *thread_list_exited(struct thread_list *threads);

/* Writes what is left of a thread, and frees it. */
void thread_list_remove(struct thread_list *threads, struct python_thread *thread);

/* Leaves `comm` as it is if the thread has gone, or has called exec and so is another program. */
void thread_read_comm(const struct thread_list *threads, const struct python_thread *thread,
                      char comm[COMM_SIZE]);
