#include "python/parked.h"

#include "python/profile.h"

static bool has_run_for(const struct process *process, const struct python_thread *thread,
                        uint64_t *running_ns)
{
    struct cpu_times times;

    if (!proc_cpu_times(process->threads.pid, thread->contender.tid, &times))
        return false;
    *running_ns = times.running_ns;
    return true;
}

static void sample_thread(struct process *process, struct python_thread *thread)
{
    uint64_t before, after;

    if (!has_run_for(process, thread, &before) || before == thread->parked_after_ns)
        return;

    const struct python_stack *stack = read_stack(process, thread);
    uint64_t time = monotonic_ns();

    /* If it left a CPU meanwhile, the stack may be from before that. */
    if (!stack || !has_run_for(process, thread, &after) || after != before)
        return;
    thread->parked_after_ns = before;
    events_add_stack(events_of(process), EVENT_PARKED, moment_of(&process->threads, thread, time),
                     NULL, stack, 1);
}

void sample_parked_threads(struct process *process)
{
    const GPtrArray *all = process->threads.all;

    if (events_of(process)->now - process->busy_at <= ACCOUNTING_LAG_NS)
        process->parked.unvisited = all->len;
    for (size_t i = 0; i < MIN(all->len, MAX_THREADS_ASKED) && process->parked.unvisited; i++) {
        struct python_thread *thread = all->pdata[process->parked.next++ % all->len];

        process->parked.unvisited--;
        if (thread->state)
            sample_thread(process, thread);
    }
}
