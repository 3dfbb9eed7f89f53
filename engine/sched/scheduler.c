/* The beginning and the end of a recording. */
#include "sched/model.h"
#include "session/time_ranges.h"

struct scheduler *scheduler_new(struct session *session, const struct sched_options *options,
                                const struct sched_hooks *hooks)
{
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    const GArray *ranges = session_time_ranges(session);
    struct time_range window = {0, INT64_MAX};

    if (ranges && ranges->len)
        window = g_array_index(ranges, struct time_range, 0);
    *scheduler = (struct scheduler){.session = session,
                                    .options = *options,
                                    .hooks = *hooks,
                                    .latest_switch = NEVER,
                                    .has_window = ranges,
                                    .window_start = (int64_t)MIN(window.first, INT64_MAX),
                                    .window_stop = (int64_t)MIN(window.last, INT64_MAX)};
    threads_init(scheduler);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    threads_clear(scheduler);
    table_clear(&scheduler->cpus, g_free);
    g_free(scheduler);
}

bool scheduler_is_system_wide(const struct scheduler *scheduler)
{
    return scheduler->is_system_wide;
}

/* perf stops recording CPUs one by one, so of whole CPUs nothing is known after the last switch. */
int64_t scheduler_now(const struct scheduler *scheduler)
{
    int64_t last_sample = MAX((int64_t)session_counts(scheduler->session)->last_time, 0);

    if (scheduler->window_stop < last_sample)
        return scheduler->window_stop;
    return MAX(scheduler->latest_switch, scheduler->is_system_wide ? 0 : last_sample);
}

/* A thread that was seen at work, and that no switch has touched, has been on its CPU since. */
static bool never_switched(struct scheduler *scheduler, const struct sched_thread *thread)
{
    return thread->seen_at != NEVER && !thread->state && !thread->runs &&
           (thread->cpu == NO_CPU ||
            states_cpu(scheduler, thread->cpu)->switched <= thread->seen_at);
}

void scheduler_finish(struct scheduler *scheduler)
{
    int64_t now = scheduler_now(scheduler);

    for (unsigned i = 0; i < scheduler->recorded->len; i++) {
        struct sched_thread *thread = scheduler->recorded->pdata[i];
        const struct task *latest = session_find_task(scheduler->session, thread->tid);

        /* A filter may have hidden the record of its last name. */
        if (latest && !scheduler->has_window &&
            table_get(&scheduler->by_tid, thread->tid) == thread)
            threads_rename(scheduler, thread, latest->comm);
        if (never_switched(scheduler, thread))
            states_arrive(scheduler, thread, thread->cpu, thread->seen_at);
        states_finish(scheduler, thread, now);
    }
}
