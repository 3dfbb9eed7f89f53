#include "python/blame.h"

#include "python/thread_names.h"

enum {
    SCRUTINY_AFTER_NS = 7000000, /* longer than a time slice */
    MAX_WAITERS_READ = 4,        /* at one look */
    BRIEF_WAIT_NS = 1000000,
    LOOKS_A_BRIEF_WAITER = 3, /* there are many of them, so fewer samples do */
    UNKNOWN = -1,
};

/* In the order of EVENT_GIL_HOLDER's fields. */
struct scrutiny {
    int64_t advanced, collecting, asleep, running_ns, queued_ns;
};

static bool is_collecting(struct runtime *runtime, const struct python_thread *thread)
{
    const struct layout *layout = &runtime->layout;
    uint64_t owner = layout->minor <= 8 ? runtime->address : thread->interpreter;
    int32_t collecting;

    return memory_read(&runtime->memory, owner + layout->gc + layout->gc_collecting, &collecting,
                       sizeof(collecting)) &&
           collecting == 1;
}

/* Returns whether this hold was seen at the last look too. */
static bool follow_hold(struct gil *gil, const struct gil_state *state, int32_t tid, uint64_t now)
{
    struct hold_watch *hold = &gil->hold;
    const struct intervals *intervals = &gil->intervals;
    bool is_timed = intervals->holder || !gil->delivery.journal;

    if (tid && hold->tid == tid && hold->switches == state->switches &&
        hold->held_since == intervals->held_since && is_timed)
        return true;
    ip_sampler_close(&hold->sampler);
    *hold = (struct hold_watch){tid, state->switches, intervals->held_since, .first_seen_at = now};
    return false;
}

/* Looks at what the holder is doing. Returns its address in native code, or 0. */
static uint64_t scrutinize(const struct process *process, struct hold_watch *hold,
                           struct scrutiny *scrutiny)
{
    struct activity activity = proc_activity(process->threads.pid, hold->tid);
    struct cpu_times before = hold->times;
    bool had_times = hold->has_times;

    if (!hold->is_scrutinized && process->instruments->idle_event >= 0)
        ip_sampler_open(&hold->sampler, hold->tid);
    hold->is_scrutinized = true;
    hold->has_times = process->instruments->has_cpu_times &&
                      proc_cpu_times(process->threads.pid, hold->tid, &hold->times);
    if (activity.kind != ACTIVITY_UNKNOWN)
        scrutiny->asleep = activity.kind == ACTIVITY_ASLEEP;
    if (had_times && hold->has_times) {
        scrutiny->running_ns = hold->times.running_ns - before.running_ns;
        scrutiny->queued_ns = hold->times.queued_ns - before.queued_ns;
    }

    uint64_t sampled_ip = ip_sampler_read(&hold->sampler);

    return activity.ip ?: sampled_ip;
}

void sample_holder(struct process *process, struct gil *gil, const struct gil_state *state,
                   struct python_thread *holder)
{
    struct events *events = &process->instruments->events;
    struct hold_watch *hold = &gil->hold;
    struct scrutiny scrutiny = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    bool is_same_hold = follow_hold(gil, state, holder ? holder->contender.tid : 0, events->now);
    uint64_t native_ip = 0;

    if (!holder)
        return;
    if (is_same_hold)
        scrutiny.collecting = is_collecting(&process->runtime, holder);
    if (is_same_hold && events->now - hold->first_seen_at >= SCRUTINY_AFTER_NS)
        native_ip = scrutinize(process, hold, &scrutiny);

    struct python_stack *stack = read_stack(process, holder);
    struct moment moment = moment_of(&process->threads, holder, monotonic_ns());

    if (is_same_hold)
        scrutiny.advanced = stack->position != hold->position;
    /* The address is from between two reads of the same stack, so it belongs below that. */
    if (native_ip && !scrutiny.advanced) {
        describe_mapping(process->described_maps, events, moment, native_ip);
        stack->native_ip = native_ip;
    }
    hold->position = stack->position;
    events_add_stack(events, EVENT_GIL_HOLDER, moment, (const int64_t *)&scrutiny, stack,
                     process->instruments->period_ns);
    name_new_thread(&process->threads, holder);
}

bool sample_waiters(struct process *process, struct gil *gil)
{
    const struct instruments *instruments = process->instruments;
    bool is_turn_of_brief = gil->looks++ % LOOKS_A_BRIEF_WAITER == 0, knows_all = true;
    size_t read = 0;

    for (GList *link = gil->intervals.waiters.head; link && read < MAX_WAITERS_READ;
         link = link->next) {
        struct python_thread *thread = thread_of_contender(link->data);
        bool is_brief = thread->contender.waiting_since + BRIEF_WAIT_NS > instruments->events.now;

        if (thread->contender.has_wait_stack || (is_brief && !is_turn_of_brief))
            continue;
        knows_all &= thread->state != 0;
        if (!thread->state)
            continue;

        const struct python_stack *stack = read_stack(process, thread);

        events_add_stack(&process->instruments->events, EVENT_GIL_WAITER,
                         moment_of(&process->threads, thread, monotonic_ns()), NULL, stack,
                         instruments->period_ns * (is_brief ? LOOKS_A_BRIEF_WAITER : 1));
        thread->contender.has_wait_stack = true;
        read++;
    }
    return knows_all;
}
