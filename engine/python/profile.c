#include "python/profile.h"

#include <time.h>

#include "python/thread_names.h"

enum {
    USUAL_LAG_NS = 1000000
};

static bool is_idle(struct process *process)
{
    uint64_t now = process->instruments->events.now;
    clockid_t clock;

    if (clock_getcpuclockid(process->threads.pid, &clock))
        return false;

    uint64_t cpu_ns = clock_ns(clock);

    if (cpu_ns != process->cpu_ns)
        process->busy_at = now;
    process->cpu_ns = cpu_ns;
    return now - process->busy_at > ACCOUNTING_LAG_NS;
}

/* The CPU time to put on a runnable thread's stack now. */
static uint64_t charge(const struct process *process, struct python_thread *thread, bool is_holder)
{
    uint64_t period = process->instruments->period_ns;
    struct cpu_times times;

    if (!process->instruments->has_cpu_times)
        return period;
    if (!proc_cpu_times(process->threads.pid, thread->contender.tid, &times))
        return 0;
    if (!thread->cpu.is_counted) /* what it used before it was seen has no stack */
        thread->cpu.charged_ns = times.running_ns;
    if (thread->cpu.has_slept)
        thread->cpu.woke_at_ns = times.running_ns;
    thread->cpu.is_counted = true;
    thread->cpu.has_slept = false;

    /* It may still be waiting for a CPU, with the stack that it slept in. */
    bool has_just_woken = times.running_ns == thread->cpu.woke_at_ns;
    int64_t owed = times.running_ns - thread->cpu.charged_ns;

    if (has_just_woken && !is_holder && !process->runtime.layout.is_free_threaded)
        return 0;
    if (owed > ACCOUNTING_LAG_NS)
        return MAX(period, (uint64_t)owed - ACCOUNTING_LAG_NS);
    return CLAMP(owed + USUAL_LAG_NS, 0, (int64_t)period);
}

static void sample_thread(struct process *process, struct python_thread *thread, bool is_holder)
{
    if (proc_activity(process->threads.pid, thread->contender.tid).kind == ACTIVITY_ASLEEP) {
        thread->cpu.has_slept = true;
        return;
    }

    uint64_t weight = charge(process, thread, is_holder);
    const struct python_stack *stack = weight ? read_stack(process, thread) : NULL;

    if (!stack)
        return;
    thread->cpu.charged_ns += weight;
    events_add_stack(&process->instruments->events, EVENT_STACK,
                     moment_of(&process->threads, thread, monotonic_ns()), NULL, stack, weight);
    name_new_thread(&process->threads, thread);
}

void sample_running_threads(struct process *process, struct python_thread *holder)
{
    const GPtrArray *all = process->threads.all;

    if (is_idle(process) && !holder)
        return;
    if (holder)
        sample_thread(process, holder, true);
    for (size_t i = 0; i < MIN(all->len, MAX_THREADS_ASKED); i++) {
        struct python_thread *thread = all->pdata[process->next_thread++ % all->len];

        if (thread != holder && thread->state)
            sample_thread(process, thread, false);
    }
}
