/* What /proc says of processes and threads. They come and go, so every question can fail. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    COMM_SIZE = 16
};

/* Leaves comm as it is if the thread is gone. */
void proc_read_comm(int pid, int tid, char comm[COMM_SIZE]);

/* The parent of a process. -1 if it is gone, or a zombie. */
int proc_parent(int pid);

/* The numbers in a folder: the processes of "/proc", or the threads of "/proc/PID/task". */
GArray *proc_list(const char *folder);

/* It changes whenever a process or a thread starts. */
uint64_t proc_latest_pid(void);

bool proc_has_thread(int pid, int tid);

/* The id that a thread has in its own pid namespace; 0 if it is gone. */
int proc_own_tid(int pid, int tid);

struct activity {
    enum {
        ACTIVITY_UNKNOWN,
        ACTIVITY_RUNNABLE, /* on a CPU, or waiting for one */
        ACTIVITY_ASLEEP,
    } kind;
    uint64_t futex; /* that it sleeps on, or 0 */
    uint64_t ip;    /* where it sleeps */
};

struct activity proc_activity(int pid, int tid);

/* The scheduler adds to these at its ticks and switches, so they lag by up to a few milliseconds.
 */
struct cpu_times {
    uint64_t running_ns, queued_ns;
};

bool proc_cpu_times(int pid, int tid, struct cpu_times *times);
bool proc_has_cpu_times(void);

struct mapping {
    uint64_t start, end, offset, inode;
    unsigned major, minor;
    char *path;
};

/* An array of struct mapping, in order. NULL, with errno set, if the maps cannot be read. */
GArray *proc_maps(int pid);
