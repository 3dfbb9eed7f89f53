#include "record/worker.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SLICE_NS = 100000,
    NICE_STEP = 10,
};

GThread *worker_start(const char *name, GThreadFunc run, void *data)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_new(name, run, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

/*
 * Since Linux 6.12 anyone may ask for a short time slice, which gets a thread no more of the CPU
 * but lets it run as soon as it wakes. A lower nice value takes a privilege, and helps everywhere.
 */
void worker_hurry(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {.size = sizeof(attr), .nice = getpriority(PRIO_PROCESS, 0), .runtime_ns = SLICE_NS};

    if (sched_getscheduler(0) != SCHED_OTHER)
        return;
    syscall(SYS_sched_setattr, 0, &attr, 0);
    setpriority(PRIO_PROCESS, 0, attr.nice - NICE_STEP); /* on Linux, of this thread alone */
}
