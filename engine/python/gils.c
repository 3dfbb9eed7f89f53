#include "python/gils.h"

enum {
    SHIM_PATIENCE_NS = 200000000, /* for the journal of a process that has our library */
    DEFAULT_INTERVAL_NS = 5000000,
    MAX_GILS = 1024,
};

void describe_gil(struct process *process, const struct gil *gil, uint64_t time)
{
    if (process->instruments->watching == WATCH_GIL)
        events_add(events_of(process), EVENT_GIL_BEGIN, moment_at(process, time),
                   (int64_t[]){gil->intervals.address, gil->interval_ns, !gil->delivery.journal},
                   NULL);
}

static void add_gil(struct process *process, uint64_t cond, const struct delivery *delivery,
                    uint64_t time)
{
    struct gil *gil = g_new0(struct gil, 1);

    gil->intervals =
        (struct intervals){events_of(process), process->threads.pid, cond, time, .holder = NULL};
    gil->delivery = delivery ? *delivery : (struct delivery){0};
    gil->interval_ns = DEFAULT_INTERVAL_NS;
    gil->alive_at = time;
    gil->polling.has_cpu_times = process->instruments->has_cpu_times;
    g_ptr_array_add(process->gils, gil);
    describe_gil(process, gil, time);
}

static struct gil *gil_at(const struct process *process, uint64_t cond)
{
    for (size_t i = 0; i < process->gils->len; i++) {
        struct gil *gil = process->gils->pdata[i];

        if (gil->intervals.address == cond)
            return gil;
    }
    return NULL;
}

/* Returns the GIL whose journal has the earliest entry, and the time of the next in any other. */
static struct gil *earliest_journal(struct process *process, uint64_t *until)
{
    struct gil *earliest = NULL;
    uint64_t earliest_time = *until;

    for (size_t i = 0; i < process->gils->len; i++) {
        struct gil *gil = process->gils->pdata[i];
        uint64_t time = gil->delivery.journal
                            ? replay_next_time(&gil->replay, gil->delivery.journal)
                            : UINT64_MAX;

        *until = MIN(*until, MAX(time, earliest_time));
        if (time <= earliest_time) {
            earliest = gil;
            earliest_time = time;
        }
    }
    return earliest;
}

void play_journals(struct process *process, uint64_t until)
{
    for (size_t turns = 0; turns < JOURNAL_CAPACITY && !events_are_overdrawn(events_of(process));
         turns++) {
        uint64_t limit = until;
        struct gil *gil = earliest_journal(process, &limit);

        if (!gil)
            break;
        replay_entries(&gil->replay, gil->delivery.journal, &gil->intervals, &process->threads,
                       limit);
        if (process->gils->len == 1)
            break;
    }
    for (size_t i = 0; i < process->gils->len; i++) {
        struct gil *gil = process->gils->pdata[i];

        if (gil->delivery.journal)
            replay_unwritten(&gil->replay, gil->delivery.journal, &gil->intervals,
                             &process->threads);
    }
}

void end_gil(struct process *process, struct gil *gil, bool has_exited)
{
    play_journals(process, monotonic_ns());
    if (gil->replay.is_corrupt ||
        (gil->delivery.journal && events_are_overdrawn(events_of(process))))
        intervals_note_loss(&gil->intervals, gil->intervals.now);
    intervals_forget(&gil->intervals);

    uint64_t end = MAX(gil->intervals.now, gil->alive_at);

    for (size_t i = 0; i < process->threads.all->len; i++) {
        struct contender *thread = process->threads.all->pdata[i];

        if (thread->gil != &gil->intervals)
            continue;
        end = MAX(end, thread->active_at);
        contender_flush(thread);
        thread->gil = NULL;
    }
    for (size_t i = 0; i < process->threads.all->len; i++) /* none has ended before its GIL */
        ((struct contender *)process->threads.all->pdata[i])->active_at = end;
    if (process->instruments->watching == WATCH_GIL)
        events_add(events_of(process), EVENT_GIL_END, moment_at(process, end),
                   (int64_t[]){gil->intervals.address, has_exited}, NULL);
    if (gil->delivery.journal)
        delivery_close(&gil->delivery);
    ip_sampler_close(&gil->hold.sampler);
    g_ptr_array_remove(process->gils, gil);
    g_free(gil);
}

void add_journal(struct process *process, const struct delivery *delivery)
{
    uint64_t cond = delivery->journal->cond;
    uint64_t start = replay_start(delivery->journal, events_of(process)->now);
    struct gil *earlier = gil_at(process, cond);

    process->threads.registry = 0; /* the interpreter may be a new one */
    if (earlier)
        end_gil(process, earlier, true);
    add_gil(process, cond, delivery, MAX(start, events_of(process)->complete_until));
    if (process->gils->len > MAX_GILS)
        end_gil(process, process->gils->pdata[0], true);
}

/*
 * A shim sends its journal before the GIL exists, so one look later it has arrived. But the child
 * of a fork has its parent's GIL until it makes its own.
 */
static bool may_yet_get_journal(const struct process *process, uint64_t cond)
{
    uint64_t age = process->instruments->events.now - process->found_at;

    return process->instruments->has_listener &&
           (!g_ptr_array_find(process->awaited_gils, GSIZE_TO_POINTER(cond), NULL) ||
            (process->runtime.has_shim && age < SHIM_PATIENCE_NS));
}

void match_gils_to_interpreters(struct process *process)
{
    const GArray *interpreters = process->threads.interpreters;
    g_autoptr(GPtrArray) unused = g_ptr_array_copy(process->gils, NULL, NULL);
    GPtrArray *awaited = g_ptr_array_new();
    struct gil_state state;

    for (size_t i = 0; i < interpreters->len; i++) {
        uint64_t interpreter = g_array_index(interpreters, uint64_t, i);
        uint64_t cond = gil_of_interpreter(&process->runtime, interpreter);
        struct gil *gil = gil_at(process, cond);

        if (gil)
            g_ptr_array_remove(unused, gil);
        else if (process->gils->len >= MAX_GILS || !gil_state_read(&state, &process->runtime, cond))
            continue;
        else if (may_yet_get_journal(process, cond))
            g_ptr_array_add(awaited, GSIZE_TO_POINTER(cond));
        else
            add_gil(process, cond, NULL, events_of(process)->now);
    }
    for (size_t i = 0; i < unused->len; i++)
        if (!((struct gil *)unused->pdata[i])->delivery.journal || !interpreters->len)
            end_gil(process, unused->pdata[i], true);
    g_ptr_array_unref(process->awaited_gils);
    process->awaited_gils = awaited;
}
