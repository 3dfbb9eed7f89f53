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

/* Since Linux 6.12 anyone may ask for this. Earlier kernels favour sleepers in any case. */
void worker_shorten_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {0};

    if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0))
        return;
    attr.runtime_ns = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}

/* A lower nice value takes a privilege. On Linux it is that of this thread alone. */
void worker_hurry(void)
{
    if (sched_getscheduler(0) != SCHED_OTHER)
        return;
    worker_shorten_slices();
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - NICE_STEP);
}
