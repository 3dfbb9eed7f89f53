#include "python/polling.h"

enum {
    MAX_THREADS_ASKED = 16, /* at one look; the others have their turn at the next */
    PIECE_NS = 2000000,     /* see cut_into_pieces() */
    LONGEST_GAP_NS = 1000000000,
    YIELDING_CPU_NS = 250000, /* more than it takes to drop the GIL and ask for it again */
};

struct look {
    struct polling *polling;
    struct intervals *gil;
    struct thread_list *threads;
    struct python_thread *holder;
    uint64_t switches; /* since the last look */
    uint64_t last_holder;
    bool is_prompt; /* the last look was only a moment ago */
    bool hold_goes_on;
    GPtrArray *waiters;
    struct cond_waiters cond;
};

static void add_waiter(struct look *look, struct python_thread *thread, bool is_certain)
{
    thread->poll.waits = true;
    thread->poll.is_certain = is_certain;
    g_ptr_array_add(look->waiters, thread);
}

static bool lacks_waiters(const struct look *look)
{
    return look->cond.count < 0 || look->waiters->len < (size_t)look->cond.count;
}

/* Adds a thread that sleeps on the GIL. Returns false if it is known not to wait. */
static bool ask_thread(struct look *look, struct python_thread *thread)
{
    struct activity activity = proc_activity(look->threads->pid, thread->contender.tid);

    if (cond_has_futex(&look->cond, activity.futex))
        add_waiter(look, thread, true);
    if (activity.kind != ACTIVITY_ASLEEP || activity.futex - look->cond.cond < GIL_LOCKS_SIZE)
        return true;
    if (!thread->poll.waits)
        thread->poll.yielded_at = 0;
    return thread->poll.waits;
}

/* A waiter that was woken is runnable, like any thread outside the GIL. The count decides. */
static void add_likely_waiters(struct look *look, const GPtrArray *candidates)
{
    for (size_t i = 0; i < candidates->len && look->cond.count >= 0 && lacks_waiters(look); i++)
        if (!((struct python_thread *)candidates->pdata[i])->poll.waits)
            add_waiter(look, candidates->pdata[i], false);
}

/* A wait ends only with a switch, and the latest switch was to the last holder. */
static bool may_have_had_gil(const struct look *look, const struct python_thread *thread)
{
    return look->switches > 1 || (look->switches && thread->state == look->last_holder);
}

static void find_waiters(struct look *look)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    const GPtrArray *all = look->threads->all;
    size_t asked = 0;

    for (GList *link = look->gil->waiters.head; link; link = link->next) {
        struct python_thread *thread = thread_of_contender(link->data);

        if (thread == look->holder)
            continue;
        if (!may_have_had_gil(look, thread) && thread->poll.is_certain)
            add_waiter(look, thread, true);
        else if (lacks_waiters(look) && (asked++ >= MAX_THREADS_ASKED || ask_thread(look, thread)))
            g_ptr_array_add(candidates, thread);
    }
    for (size_t i = 0; i < MIN(all->len, MAX_THREADS_ASKED) && lacks_waiters(look); i++) {
        struct python_thread *thread = all->pdata[look->polling->next_thread++ % all->len];

        if (thread != look->holder && !is_waiting(&thread->contender) && ask_thread(look, thread))
            g_ptr_array_add(candidates, thread);
    }
    add_likely_waiters(look, candidates);
}

/* A holder is asked to yield once another thread has waited for the whole switch interval. */
static void note_yield(const struct look *look, uint64_t interval_ns, uint64_t time)
{
    struct python_thread *holder = thread_of_contender(look->gil->holder);
    uint64_t contended_since = look->polling->contended_since;
    struct cpu_times times;

    if (!contended_since || time - contended_since < interval_ns - MIN(interval_ns, PIECE_NS) ||
        !look->polling->has_cpu_times ||
        !proc_cpu_times(look->threads->pid, holder->contender.tid, &times))
        return;
    holder->poll.yielded_at = time;
    holder->poll.cpu_ns = times.running_ns;
}

/* One that has neither slept nor computed since it yielded has wanted the GIL all along. */
static struct handover handover_of(const struct look *look, struct python_thread *thread,
                                   uint64_t time)
{
    uint64_t yielded_at = thread->poll.yielded_at;
    struct cpu_times times;

    thread->poll.yielded_at = 0;
    if (!yielded_at || yielded_at >= time ||
        !proc_cpu_times(look->threads->pid, thread->contender.tid, &times) ||
        times.running_ns - thread->poll.cpu_ns > YIELDING_CPU_NS)
        return (struct handover){0};
    return (struct handover){time - yielded_at, true};
}

static void watch_yielders(struct look *look)
{
    for (size_t i = 0; i < look->threads->all->len; i++) {
        struct python_thread *thread = look->threads->all->pdata[i];

        if (thread->poll.yielded_at && thread != look->holder && !thread->poll.waits)
            ask_thread(look, thread);
    }
}

/*
 * After a long gap between looks, what was seen at either end stands for half of the gap. Nobody
 * saw it last that long, so it is written as many short intervals and cannot pass for a stall.
 */
static void cut_into_pieces(const struct look *look, uint64_t from, uint64_t until)
{
    struct intervals *gil = look->gil;

    for (uint64_t time = from + PIECE_NS; time < until; time += PIECE_NS) {
        GList *link = gil->waiters.head;

        if (gil->holder && !look->hold_goes_on)
            intervals_take(gil, gil->holder, time, (struct handover){0});
        for (size_t left = gil->waiters.length; left; left--) {
            struct contender *waiter = link->data;

            link = link->next;
            if (!thread_of_contender(waiter)->poll.goes_on)
                intervals_wait(gil, waiter, time, (struct handover){0});
        }
    }
}

static void apply_changes(const struct look *look, uint64_t interval_ns, uint64_t time)
{
    struct intervals *gil = look->gil;

    if (gil->holder && !look->hold_goes_on) {
        note_yield(look, interval_ns, time);
        intervals_drop(gil, time);
    }
    for (GList *link = gil->waiters.head, *next; link; link = next) {
        struct python_thread *thread = thread_of_contender(link->data);

        next = link->next;
        if (thread->poll.goes_on || thread == look->holder)
            continue;

        bool had_brief_hold =
            look->is_prompt && !thread->poll.waits && may_have_had_gil(look, thread);

        if (had_brief_hold)
            intervals_take(gil, &thread->contender, time, (struct handover){0});
        intervals_leave(&thread->contender, time);
    }
    if (look->holder && !look->hold_goes_on)
        intervals_take(gil, &look->holder->contender, time, handover_of(look, look->holder, time));
    if (!look->hold_goes_on || !look->waiters->len)
        look->polling->contended_since = 0;
    if (look->holder && look->waiters->len && !look->polling->contended_since)
        look->polling->contended_since = time;
    for (size_t i = 0; i < look->waiters->len; i++) {
        struct python_thread *thread = look->waiters->pdata[i];

        if (!thread->poll.goes_on)
            intervals_wait(gil, &thread->contender, time, handover_of(look, thread, time));
    }
}

/* With a switch that nobody saw, a thread may have had the GIL and be waiting anew. */
static void mark_what_goes_on(struct look *look)
{
    look->hold_goes_on =
        look->holder && &look->holder->contender == look->gil->holder && !look->switches;
    for (size_t i = 0; i < look->waiters->len; i++) {
        struct python_thread *thread = look->waiters->pdata[i];

        thread->poll.goes_on = is_waiting(&thread->contender) && !may_have_had_gil(look, thread);
    }
}

bool poll_gil(struct polling *polling, const struct gil_state *state, struct python_thread *holder,
              struct intervals *gil, struct thread_list *threads)
{
    g_autoptr(GPtrArray) waiters = g_ptr_array_new();
    uint64_t now = monotonic_ns();
    struct look look = {
        .polling = polling,
        .gil = gil,
        .threads = threads,
        .holder = holder,
        .switches = state->switches - polling->switches,
        .last_holder = state->last_holder,
        .is_prompt = now - polling->looked_at < PIECE_NS,
        .waiters = waiters,
    };

    if (polling->looked_at && now - polling->looked_at > LONGEST_GAP_NS) {
        intervals_note_loss(gil, now);
        polling->looked_at = now;
    }
    cond_read_waiters(&look.cond, state, threads->runtime, gil->address, &polling->knowledge);
    find_waiters(&look);
    watch_yielders(&look);
    mark_what_goes_on(&look);

    uint64_t before = polling->looked_at ?: gil->now, halfway = before + (now - before) / 2;

    cut_into_pieces(&look, before, halfway);
    apply_changes(&look, gil_interval_ns(state), polling->looked_at ? halfway : before);
    cut_into_pieces(&look, halfway, now);
    for (size_t i = 0; i < waiters->len; i++) {
        struct python_thread *thread = waiters->pdata[i];

        thread->poll.waits = thread->poll.goes_on = false;
    }
    polling->looked_at = now;
    polling->switches = state->switches;
    return look.cond.count < 0 || !lacks_waiters(&look);
}
