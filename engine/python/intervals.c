#include "python/intervals.h"

static void write_edge(struct intervals *gil, enum event_kind kind, const struct contender *thread,
                       uint64_t time, uint64_t detail)
{
    events_add(gil->events, kind, (struct moment){gil->pid, thread->tid, time},
               (int64_t[]){gil->address, detail}, NULL);
}

static bool is_worth_writing(const struct intervals *gil, uint64_t since)
{
    return gil->now - since >= events_shortest_interval(gil->events);
}

static struct sums *sums_of(struct contender *thread, uint64_t from, uint64_t until)
{
    thread->sums_from = MIN(thread->sums_from ?: from, from);
    thread->sums_until = MAX(thread->sums_until, until);
    return &thread->sums;
}

void contender_flush(struct contender *thread)
{
    struct intervals *gil = thread->gil;

    if (!thread->sums_until)
        return;

    int64_t numbers[MAX_NUMBERS] = {gil->address, thread->sums_until - thread->sums_from};

    memcpy(numbers + 2, &thread->sums, sizeof(thread->sums));
    events_add(gil->events, EVENT_GIL_BRIEF,
               (struct moment){gil->pid, thread->tid, thread->sums_until}, numbers, NULL);
    thread->sums = (struct sums){0};
    thread->sums_from = thread->sums_until = 0;
}

static void advance(struct intervals *gil, uint64_t time)
{
    if (time <= gil->now)
        return;
    if (gil->holder && gil->waiters.length) {
        gil->contended_ns += time - gil->now;
        gil->all_contended_ns += time - gil->now;
        gil->blocking_ns += (time - gil->now) * gil->waiters.length;
    }
    gil->now = time;
}

/* Waits */

static void write_wait(struct intervals *gil, struct contender *thread)
{
    write_edge(gil, EVENT_GIL_WAIT, thread, thread->waiting_since, thread->yielded_ns);
    thread->is_wait_written = true;
    thread->yielded_ns = 0;
}

/* Those that are not written yet came last. */
static void write_waits(struct intervals *gil)
{
    GList *first = NULL;

    for (GList *link = gil->waiters.tail;
         link && !((struct contender *)link->data)->is_wait_written; link = link->prev)
        first = link;
    for (GList *link = first; link; link = link->next)
        write_wait(gil, link->data);
}

/* A wait that is written stays open for readers, until its end or the next hold is written. */
static void end_wait(struct intervals *gil, struct contender *thread)
{
    int64_t duration = gil->now - thread->waiting_since;

    g_queue_unlink(&gil->waiters, &thread->link);
    thread->link.data = NULL;
    thread->active_at = gil->now;
    if (!thread->is_wait_written && is_worth_writing(gil, thread->waiting_since))
        write_wait(gil, thread);
    if (thread->is_wait_written)
        return;

    struct sums *sums = sums_of(thread, thread->waiting_since, gil->now);

    sums->waits++;
    sums->wait_ns += duration;
    sums->longest_wait_ns = MAX(sums->longest_wait_ns, duration);
}

/* For a request that ended at a time, and whose hold is not written: -1 if it had none. */
static void close_request(struct intervals *gil, struct contender *thread, uint64_t time,
                          int64_t hold_ns)
{
    if (thread->is_wait_written)
        write_edge(gil, EVENT_GIL_WAIT_END, thread, time, hold_ns);
    if (thread->yielded_ns)
        sums_of(thread, time, time)->handover_ns += thread->yielded_ns;
    thread->is_wait_written = false;
    thread->yielded_ns = 0;
}

/* Holds */

static void write_hold(struct intervals *gil)
{
    struct contender *holder = gil->holder;

    write_edge(gil, EVENT_GIL_TAKE, holder, gil->held_since, holder->yielded_ns);
    holder->is_wait_written = false;
    holder->yielded_ns = 0;
    gil->is_hold_written = true;
    write_waits(gil);
}

static void add_holds(struct sums *sums, int64_t holds, int64_t hold_ns)
{
    sums->holds += holds;
    sums->hold_ns += hold_ns;
    sums->longest_hold_ns = MAX(sums->longest_hold_ns, hold_ns / MAX(holds, 1));
}

void intervals_drop(struct intervals *gil, uint64_t time)
{
    struct contender *holder = gil->holder;

    advance(gil, time);
    if (!holder)
        return;
    if (!gil->is_hold_written && is_worth_writing(gil, gil->held_since))
        write_hold(gil);
    if (gil->is_hold_written) {
        write_edge(gil, EVENT_GIL_DROP, holder, gil->now, 0);
    } else {
        struct sums *sums = sums_of(holder, gil->held_since, gil->now);

        close_request(gil, holder, gil->held_since, gil->now - gil->held_since);
        add_holds(sums, 1, gil->now - gil->held_since);
        sums->contended_ns += gil->contended_ns;
        sums->blocking_ns += gil->blocking_ns;
    }
    holder->active_at = gil->now;
    holder->contended_at_drop = gil->all_contended_ns;
    gil->holder = NULL;
    gil->is_hold_written = false;
}

void intervals_leave(struct contender *thread, uint64_t time)
{
    struct intervals *gil = thread->gil;

    if (gil && gil->holder == thread) {
        intervals_drop(gil, time);
    } else if (gil && is_waiting(thread)) {
        advance(gil, time);
        end_wait(gil, thread);
        close_request(gil, thread, gil->now, -1);
    }
}

static void move_to(struct intervals *gil, struct contender *thread, uint64_t time)
{
    if (thread->gil == gil)
        return;
    intervals_leave(thread, time);
    contender_flush(thread);
    thread->gil = gil;
}

/* All the while, this thread and another wanted the GIL. Some of that has been counted. */
static void count_yield(struct intervals *gil, struct contender *thread, uint64_t ns)
{
    uint64_t uncounted = ns - MIN(ns, gil->all_contended_ns - thread->contended_at_drop);

    thread->yielded_ns += ns;
    gil->all_contended_ns += uncounted;
    sums_of(thread, gil->now, gil->now)->contended_ns += uncounted;
}

static void begin_request(struct intervals *gil, struct contender *thread, struct handover handover)
{
    thread->active_at = gil->now;
    if (handover.yielded)
        count_yield(gil, thread, handover.ns);
    else if (handover.ns)
        sums_of(thread, gil->now, gil->now)->handover_ns += handover.ns;
}

void intervals_wait(struct intervals *gil, struct contender *thread, uint64_t time,
                    struct handover handover)
{
    move_to(gil, thread, time);
    intervals_leave(thread, time);
    advance(gil, time);
    begin_request(gil, thread, handover);
    thread->link = (GList){.data = thread};
    thread->waiting_since = gil->now;
    thread->has_wait_stack = false;
    g_queue_push_tail_link(&gil->waiters, &thread->link);
    if (gil->is_hold_written)
        write_waits(gil);
}

void intervals_take(struct intervals *gil, struct contender *thread, uint64_t time,
                    struct handover handover)
{
    move_to(gil, thread, time);
    intervals_drop(gil, time);
    if (is_waiting(thread))
        end_wait(gil, thread);
    begin_request(gil, thread, handover);
    gil->holder = thread;
    gil->held_since = gil->now;
    gil->contended_ns = gil->blocking_ns = 0;
}

void intervals_add_run(struct intervals *gil, struct contender *thread, uint64_t from,
                       uint64_t holds, uint64_t hold_ns)
{
    /* By now the thread may have gone on to another interpreter's GIL. */
    struct contender passing = {.tid = thread->tid, .gil = gil};
    struct sums *sums = sums_of(thread->gil == gil ? thread : &passing, from, from + hold_ns);
    uint64_t contended_ns = gil->waiters.length ? hold_ns : 0;

    add_holds(sums, holds, hold_ns);
    sums->contended_ns += contended_ns;
    sums->blocking_ns += gil->waiters.length * hold_ns;
    gil->all_contended_ns += contended_ns;
    thread->active_at = MAX(thread->active_at, from + hold_ns);
    contender_flush(&passing);
}

void intervals_flush(struct intervals *gil)
{
    if (gil->holder && !gil->is_hold_written)
        write_hold(gil);
    write_waits(gil);
}

void intervals_forget(struct intervals *gil)
{
    intervals_flush(gil);
    for (GList *link; (link = g_queue_pop_head_link(&gil->waiters));) {
        ((struct contender *)link->data)->is_wait_written = false;
        link->data = NULL;
    }
    gil->holder = NULL;
    gil->is_hold_written = false;
}

void intervals_note_loss(struct intervals *gil, uint64_t time)
{
    intervals_forget(gil);
    events_add(gil->events, EVENT_GIL_LOST, (struct moment){gil->pid, gil->pid, time},
               (int64_t[]){gil->address}, NULL);
}
