/* Turns switch records, forks, execs, exits and losses into moves of the state machine. */
#include "sched/model.h"

static void follow_switch_record(struct scheduler *scheduler, const struct event *event,
                                 int64_t time)
{
    const struct record *record = &event->record;
    int32_t number = record_cpu(record);
    struct cpu *cpu = states_cpu(scheduler, number);
    struct sched_thread *thread = threads_of_task(scheduler, event->task);
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

    if (scheduler->latest_switch == NEVER)
        scheduler->is_system_wide = record->kind == RECORD_SWITCH_CPU_WIDE;
    if (is_out && event->task->tid < 0) /* a dying thread has no tid */
        thread = cpu->thread;
    if (!thread) {
        states_occupy(scheduler, NULL, number);
    } else if (is_out) {
        bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

        if (thread->state != STATE_RUNNING || thread->cpu != number)
            states_missed_arrival(scheduler, thread, number, time);
        if (!thread->is_leaving)
            thread->reason = is_preempted ? STATE_RUNNABLE : STATE_SLEEPING;
        states_depart(scheduler, thread, thread->reason, time);
        thread->is_leaving = false;
        cpu->thread = NULL;
    } else {
        states_arrive(scheduler, thread, number, time);
        states_occupy(scheduler, thread, number);
    }
    states_note_switch(scheduler, cpu, time);
}

static void seen_running(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu,
                         int64_t time)
{
    if (thread->state == STATE_RUNNING)
        return;
    states_lose(scheduler, thread);
    states_arrive(scheduler, thread, cpu, time);
    states_occupy(scheduler, thread, cpu);
}

/* Records that describe what was already running have no time. */
static bool is_followed(const struct scheduler *scheduler, int64_t time)
{
    return scheduler->options.has_switches && time > 0 && time >= scheduler->window_start &&
           time <= scheduler->window_stop;
}

/* With `record -i`, a fork is reported but nothing of the child. */
static bool is_child_recorded(const struct scheduler *scheduler, const struct record *fork)
{
    return fork->type->attr.inherit || !fork->type->attr.task || scheduler->is_system_wide ||
           !scheduler->options.has_switch_records;
}

static void follow_fork(struct scheduler *scheduler, const struct event *event,
                        const struct task_record *fork, int64_t time)
{
    /* perf reports its own threads before it starts to record. */
    bool has_begun = scheduler->recorded->len || scheduler->latest_switch != NEVER;
    struct sched_thread *former = table_get(&scheduler->by_tid, fork->tid);

    if (!is_followed(scheduler, time) || fork->tid <= 0 || !has_begun)
        return;
    if (!is_child_recorded(scheduler, &event->record)) {
        threads_stranger(scheduler, fork->tid, event->task->comm);
        return;
    }
    if (former) {
        states_finish(scheduler, former, time);
        threads_forget(scheduler, former);
    }

    const struct task *task = session_find_task(scheduler->session, fork->tid);
    struct sched_thread *child =
        scheduler_recorded(scheduler, fork->pid, fork->tid, (task ? task : event->task)->comm);

    if (scheduler->is_namespaced || !scheduler->options.has_wakeup_new)
        states_wake(scheduler, child, time, table_get(&scheduler->by_tid, fork->ptid));
}

/* When another thread calls exec, the leader exits, and that thread lives on under its id. */
static void follow_exec(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu,
                        int64_t time)
{
    seen_running(scheduler, thread, cpu, time);
    thread->exit_time = NEVER;
}

static void follow_comm(struct scheduler *scheduler, const struct comm_record *comm, int32_t cpu,
                        int64_t time)
{
    if (comm->tid <= 0 || time > scheduler->window_stop)
        return;
    if (comm->exec && is_followed(scheduler, time))
        follow_exec(scheduler, scheduler_recorded(scheduler, comm->pid, comm->tid, NULL), cpu,
                    time);

    struct sched_thread *thread = table_get(&scheduler->by_tid, comm->tid);

    if (thread)
        threads_rename(scheduler, thread, comm->comm);
}

/* A thread still runs for a while after this record, which only a recording of whole CPUs shows. */
static void follow_exit(struct scheduler *scheduler, const struct event *event,
                        const struct task_record *exit, int64_t time)
{
    if (!is_followed(scheduler, time) || exit->tid <= 0)
        return;

    struct sched_thread *thread =
        scheduler_recorded(scheduler, exit->pid, exit->tid, event->task->comm);
    int32_t cpu = record_cpu(&event->record);

    if (!thread->state && !thread->runs)
        states_missed_arrival(scheduler, thread, cpu, time);
    seen_running(scheduler, thread, cpu, time);
    thread->exit_time = time;
}

static void follow_loss(struct scheduler *scheduler, uint64_t count, int32_t number, int64_t time)
{
    struct cpu *cpu = states_cpu(scheduler, number);
    int64_t start = cpu->switched == NEVER ? time : MIN(cpu->switched, time);

    if (cpu->thread)
        states_lose(scheduler, cpu->thread);
    if (scheduler->hooks.lost && time >= 0)
        scheduler->hooks.lost(scheduler->hooks.data, start, time, count, number);
}

/* The recorder names a waker in the name of the event that is on whole CPUs, which is pinned. */
static bool names_stranger(const struct scheduler *scheduler, const struct record *comm)
{
    return scheduler->options.has_all_wakeups && comm->time > 0 && comm->type->attr.pinned;
}

void scheduler_record(struct scheduler *scheduler, const struct event *event)
{
    const struct record *record = &event->record;
    int64_t time = (int64_t)record->time;
    struct sideband sideband;

    if (record->kind == RECORD_SWITCH || record->kind == RECORD_SWITCH_CPU_WIDE) {
        if (time >= 0)
            follow_switch_record(scheduler, event, time);
        return;
    }
    sideband_parse(record, &sideband);
    if (record->kind == RECORD_FORK)
        follow_fork(scheduler, event, &sideband.task, time);
    else if (record->kind == RECORD_EXIT)
        follow_exit(scheduler, event, &sideband.task, time);
    else if (record->kind == RECORD_COMM && names_stranger(scheduler, record))
        threads_stranger(scheduler, sideband.comm.tid, sideband.comm.comm);
    else if (record->kind == RECORD_COMM)
        follow_comm(scheduler, &sideband.comm, record_cpu(record), time);
    else if (record->kind == RECORD_LOST)
        follow_loss(scheduler, sideband.lost.count, record_cpu(record), time);
}
