/* The state machine: it moves threads on and off CPUs, and owns up to what it missed. */
#include "sched/model.h"

/* A wake-up can overtake the switch that puts its thread to sleep, by about this much. */
enum {
    RACE_NS = 20000
};

struct cpu *states_cpu(struct scheduler *scheduler, int32_t number)
{
    struct cpu *cpu = table_get(&scheduler->cpus, number);

    if (!cpu) {
        table_put(&scheduler->cpus, number, cpu = g_new(struct cpu, 1));
        *cpu = (struct cpu){.switched = NEVER};
    }
    return cpu;
}

static void announce(const struct scheduler *scheduler, struct sched_thread *thread)
{
    if (scheduler->hooks.changed && thread->number)
        scheduler->hooks.changed(scheduler->hooks.data, thread);
}

static inline void measure(const struct scheduler *scheduler, struct sched_thread *thread,
                           unsigned length, int64_t start, int64_t stop)
{
    if (scheduler->options.measured >> length & 1)
        scheduler->hooks.measured(scheduler->hooks.data, thread, length, start, stop);
}

static bool is_asleep(const struct sched_thread *thread)
{
    return thread->state == STATE_SLEEPING || thread->state == STATE_BLOCKED;
}

static void measure_stretch(const struct scheduler *scheduler, struct sched_thread *thread,
                            int64_t stop)
{
    if (is_asleep(thread) && thread->cpu == NO_CPU &&
        !thread->runs) /* since before the recording */
        return;
    measure(scheduler, thread, thread->state, thread->since, stop);
    if (thread->state == STATE_RUNNABLE && thread->is_woken)
        measure(scheduler, thread, LENGTH_WOKEN, thread->since, stop);
    if (thread->state != STATE_RUNNING)
        return;
    if (thread->run_ended != NEVER)
        measure(scheduler, thread, LENGTH_OFF_CPU, thread->run_ended, thread->since);
    thread->run_ended = stop;
}

void states_enter(struct scheduler *scheduler, struct sched_thread *thread, enum thread_state state,
                  int64_t time)
{
    time = MAX(time, thread->since);
    thread->totals[thread->state] += time - thread->since;
    if (scheduler->options.measured && thread->number &&
        (state || (thread->state == STATE_RUNNING && thread->exit_time != NEVER)))
        measure_stretch(scheduler, thread, time);
    if (scheduler->hooks.ended[thread->state] && thread->number)
        scheduler->hooks.ended[thread->state](scheduler->hooks.data, thread, time, state);
    thread->state = state;
    thread->since = time;
    announce(scheduler, thread);
}

static void vacate(struct scheduler *scheduler, const struct sched_thread *thread)
{
    struct cpu *cpu = states_cpu(scheduler, thread->cpu);

    if (cpu->thread == thread)
        cpu->thread = NULL;
}

void states_finish(struct scheduler *scheduler, struct sched_thread *thread, int64_t time)
{
    vacate(scheduler, thread);
    if (thread->exit_time != NEVER)
        time = thread->exit_time;
    if (time <= thread->since)
        thread->state = STATE_NONE;
    states_enter(scheduler, thread, STATE_NONE, time);
}

void states_lose(struct scheduler *scheduler, struct sched_thread *thread)
{
    if (thread->exit_time != NEVER && thread->state == STATE_RUNNING) {
        states_finish(scheduler, thread, thread->exit_time);
        return;
    }
    vacate(scheduler, thread);
    if (thread->state)
        thread->state = STATE_UNKNOWN;
    announce(scheduler, thread);
}

/* Where no wake-up is missing, one that came during the last run must be it, however early. */
static bool was_overtaken(const struct scheduler *scheduler, const struct sched_thread *thread)
{
    return is_asleep(thread) && thread->early_wake != NEVER &&
           (scheduler->options.has_all_wakeups || thread->early_wake > thread->since - RACE_NS);
}

void states_arrive(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu,
                   int64_t time)
{
    if (thread->state == STATE_RUNNING) {
        states_lose(scheduler, thread);
    } else if (was_overtaken(scheduler, thread)) {
        thread->state = STATE_RUNNABLE;
        thread->is_woken = true;
    } else if (thread->state != STATE_RUNNABLE) {
        int64_t length = MAX(time - thread->since, 0);

        thread->waker = NULL;
        thread->missed_wakeups += is_asleep(thread);
        thread->doubtful += is_asleep(thread) ? length : 0;
        thread->doubtful_blocked += thread->state == STATE_BLOCKED ? length : 0;
    }
    thread->early_wake = NEVER;
    thread->cpu = cpu;
    thread->runs++;
    states_enter(scheduler, thread, STATE_RUNNING, time);
    thread->is_woken = false;
}

void states_wake(struct scheduler *scheduler, struct sched_thread *thread, int64_t time,
                 struct sched_thread *waker)
{
    if (thread->state == STATE_RUNNABLE && !thread->is_woken)
        return;
    thread->waker = waker;
    if (thread->state == STATE_RUNNING) {
        thread->early_wake = time;
        return;
    }
    if (thread->state == STATE_RUNNABLE) /* it must have run and slept again */
        thread->state = STATE_UNKNOWN;
    states_enter(scheduler, thread, STATE_RUNNABLE, time);
    thread->is_woken = true;
}

void states_occupy(struct scheduler *scheduler, struct sched_thread *thread, int32_t number)
{
    struct cpu *cpu = states_cpu(scheduler, number);

    if (cpu->thread && cpu->thread != thread)
        states_lose(scheduler, cpu->thread);
    cpu->thread = number == NO_CPU ? NULL : thread;
}

/* Since when a thread that is first seen leaving a CPU must have been on it; or NEVER. */
static int64_t first_arrival(struct scheduler *scheduler, int32_t cpu)
{
    int64_t first = (int64_t)session_counts(scheduler->session)->first_time;

    if (first < 0 || (cpu != NO_CPU && states_cpu(scheduler, cpu)->switched != NEVER))
        return NEVER;
    if (first < scheduler->window_start)
        return scheduler->window_start;
    return scheduler->options.has_switch_records && !scheduler->is_system_wide ? first : NEVER;
}

void states_missed_arrival(struct scheduler *scheduler, struct sched_thread *thread, int32_t cpu,
                           int64_t time)
{
    int64_t since = thread->state || thread->runs ? NEVER : first_arrival(scheduler, cpu);

    states_lose(scheduler, thread);
    states_occupy(scheduler, thread, cpu);
    if (since != NEVER && since < time)
        states_arrive(scheduler, thread, cpu, since);
    thread->cpu = cpu;
}

void states_depart(struct scheduler *scheduler, struct sched_thread *thread,
                   enum thread_state state, int64_t time)
{
    if (!state)
        thread->exit_time = time;
    states_enter(scheduler, thread, state, time);
    if (scheduler->hooks.left && thread->number)
        scheduler->hooks.left(scheduler->hooks.data, thread);
}

void states_note_switch(struct scheduler *scheduler, struct cpu *cpu, int64_t time)
{
    cpu->switched = time;
    scheduler->latest_switch = MAX(scheduler->latest_switch, time);
}
