/*
 * Turns samples into moves of the state machine.
 *
 * sched_switch fires in the task that leaves, so it misses an arrival from a task that was not
 * recorded. Where a recording has switch records they lead, and it only says why a thread left.
 */
#include "sched/model.h"

/* The kernel's bits of prev_state. */
enum {
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_EXITED = 0x30,
    TASK_PARKED_OR_DEAD = 0x40,
    TASK_NO_LOAD = 0x400,
};

enum {
    COMM_SIZE = 64
};

/* A time of 2^63 or more counts as none, like NO_TIME. */
static bool has_time(const struct event *event, int64_t *time)
{
    *time = (int64_t)event->record.time;
    return *time >= 0;
}

/* Reads the integer fields that `names` lists. False if one is missing. */
static inline bool read_fields(struct fields_in_use *fields, const struct record *record,
                               const char *const names[3], int64_t values[3])
{
    const struct tracepoint *tracepoint = record->type->tracepoint;
    struct bytes payload = sample_raw(record);

    if (!payload.data)
        return false;
    if (fields->tracepoint != tracepoint) {
        fields->tracepoint = tracepoint;
        for (int i = 0; i < 3; i++)
            fields->at[i] = tracepoint ? tracepoint_field(tracepoint, names[i]) : NULL;
    }
    for (int i = 0; i < 3; i++) {
        const struct field *field = fields->at[i];

        if (!field || field->shape != FIELD_INTEGER || field->offset + field->size > payload.size)
            return false;
        values[i] = field_integer(field, payload.data + field->offset, record->swap);
    }
    return true;
}

static const char *read_comm(const struct record *record, const char *name, char comm[COMM_SIZE])
{
    const struct field *field = tracepoint_field(record->type->tracepoint, name);
    struct bytes text =
        field ? field_bytes(field, sample_raw(record), record->swap) : (struct bytes){0};

    if (!text.data)
        return NULL;
    g_snprintf(comm, COMM_SIZE, "%.*s", (int)text.size, (const char *)text.data);
    return comm;
}

static struct sched_thread *previous_thread(struct scheduler *scheduler, const struct event *event,
                                            int32_t id)
{
    struct sched_thread *thread = table_get(&scheduler->by_kernel_id, id);
    char comm[COMM_SIZE];

    return !id || (thread && thread->number)
               ? thread
               : threads_firing(scheduler, event->task, id,
                                read_comm(&event->record, "prev_comm", comm));
}

static struct sched_thread *named_thread(struct scheduler *scheduler, const struct event *event,
                                         int32_t id, const char *comm_field)
{
    struct sched_thread *thread = table_get(&scheduler->by_kernel_id, id);
    char comm[COMM_SIZE];

    return thread ? thread
                  : scheduler_named(scheduler, id, read_comm(&event->record, comm_field, comm));
}

/* One bit means parked since Linux 4.14. Before, it meant dead, and was printed as "x". */
static bool is_dead(const struct tracepoint *sched_switch, int64_t prev_state)
{
    if (prev_state == TASK_PARKED_OR_DEAD)
        return sched_switch->print_format && strstr(sched_switch->print_format, "\"x\"");
    return !(prev_state & ~TASK_EXITED);
}

/* Preemption sets a bit above the low byte, which differs between kernels. */
static enum thread_state state_after(const struct event *sched_switch, int64_t prev_state)
{
    if (!(prev_state & 0xff))
        return STATE_RUNNABLE;
    if (is_dead(sched_switch->record.type->tracepoint, prev_state))
        return STATE_NONE;
    return (prev_state & (TASK_UNINTERRUPTIBLE | TASK_NO_LOAD)) == TASK_UNINTERRUPTIBLE
               ? STATE_BLOCKED
               : STATE_SLEEPING;
}

static void note_stack(const struct scheduler *scheduler, struct sched_thread *thread)
{
    if (thread && thread->number)
        scheduler->hooks.sampled(scheduler->hooks.data, thread);
}

void scheduler_switch(struct scheduler *scheduler, const struct event *event)
{
    enum {
        PREV_PID,
        PREV_STATE,
        NEXT_PID
    };
    static const char *const names[] = {"prev_pid", "prev_state", "next_pid"};
    int64_t fields[3], time;

    if (!has_time(event, &time) ||
        !read_fields(&scheduler->switch_fields, &event->record, names, fields))
        return;

    struct sched_thread *prev = previous_thread(scheduler, event, (int32_t)fields[PREV_PID]);

    if (scheduler->options.has_switch_stacks)
        note_stack(scheduler, prev);
    if (scheduler->options.has_switch_records) {
        prev->reason = state_after(event, fields[PREV_STATE]);
        prev->is_leaving = true;
        return;
    }

    int32_t number = MAX(record_cpu(&event->record), 0);
    struct cpu *cpu = states_cpu(scheduler, number);

    if (prev == scheduler->idle) {
        scheduler->is_system_wide = true;
        states_occupy(scheduler, prev, number);
    } else {
        if (cpu->thread != prev)
            states_missed_arrival(scheduler, prev, number, time);
        states_depart(scheduler, prev, state_after(event, fields[PREV_STATE]), time);
    }

    struct sched_thread *next =
        named_thread(scheduler, event, (int32_t)fields[NEXT_PID], "next_comm");

    if (next != scheduler->idle)
        states_arrive(scheduler, next, number, time);
    cpu->thread = next;
    states_note_switch(scheduler, cpu, time);
}

void scheduler_stack(struct scheduler *scheduler, const struct event *event)
{
    note_stack(scheduler, threads_of_task(scheduler, event->task));
}

/* The only sign of a thread that never switches is that something happens in it. */
static void sight(struct sched_thread *thread, const struct event *event, int64_t time)
{
    if (thread && !thread->state && thread->seen_at == NEVER) {
        thread->seen_at = time;
        thread->cpu = record_cpu(&event->record);
    }
}

/* The recorder lists the threads that were asleep when it attached. */
static void find_asleep(struct scheduler *scheduler, struct sched_thread *thread,
                        const struct record *record, int64_t time)
{
    const struct tracepoint *tracepoint = record->type->tracepoint;
    const struct field *field = tracepoint ? tracepoint_field(tracepoint, "blocked") : NULL;
    struct bytes payload = sample_raw(record);
    struct bytes blocked =
        field && payload.data ? field_bytes(field, payload, record->swap) : (struct bytes){0};

    if (!thread || thread->state || !blocked.data || field->shape != FIELD_INTEGER)
        return;
    states_enter(scheduler, thread,
                 field_integer(field, blocked.data, record->swap) ? STATE_BLOCKED : STATE_SLEEPING,
                 time);
}

void scheduler_sight(struct scheduler *scheduler, const struct event *event)
{
    int64_t time;

    if (!has_time(event, &time) || table_get(&scheduler->by_tid, event->task->tid))
        return;

    struct sched_thread *thread = threads_of_task(scheduler, event->task);

    if (g_str_equal(event->record.type->name, "proc:asleep"))
        find_asleep(scheduler, thread, &event->record, time);
    else
        sight(thread, event, time);
}

static struct sched_thread *find_waker(struct scheduler *scheduler, const struct event *event,
                                       int32_t id, int64_t time)
{
    struct sched_thread *waker = table_get(&scheduler->by_kernel_id, id);

    if (!id || (waker && waker->number))
        return waker;
    if (threads_is_stranger(scheduler, event->task))
        return threads_stranger(scheduler, event->task->tid, NULL);
    waker = threads_firing(scheduler, event->task, id, NULL);
    if (!waker->number)
        return NULL;
    sight(waker, event, time);
    return waker;
}

void scheduler_wake(struct scheduler *scheduler, const struct event *event)
{
    enum {
        PID,
        COMMON_PID,
        COMMON_FLAGS
    };
    static const char *const names[] = {"pid", "common_pid", "common_flags"};
    struct sched_thread *waker = NULL;
    int64_t fields[3], time;

    if (!has_time(event, &time) ||
        !read_fields(&scheduler->wake_fields, &event->record, names, fields))
        return;

    int32_t id = (int32_t)fields[PID], waker_id = (int32_t)fields[COMMON_PID];

    if (scheduler->options.keeps_wakers)
        waker = find_waker(scheduler, event,
                           fields[COMMON_FLAGS] & TRACE_IN_INTERRUPT ? 0 : waker_id, time);
    /* This shows whether ids are of a namespace. */
    if (!table_get(&scheduler->by_kernel_id, id) && !threads_is_stranger(scheduler, event->task))
        threads_firing(scheduler, event->task, waker_id, NULL);
    states_wake(scheduler, named_thread(scheduler, event, id, "comm"), time, waker);
}
