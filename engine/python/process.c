#include "python/process.h"

#include "python/blame.h"
#include "python/gils.h"
#include "python/parked.h"
#include "python/profile.h"
#include "python/thread_names.h"

enum {
    SURVEY_PAUSE_NS = 2000000, /* at least, and a little more for each thread */
    SURVEY_PAUSE_A_THREAD_NS = 20000,
    IDLE_CHECK_NS = 10000000,
    LONG_WAIT_NS = 2000000,
};

struct process *process_new(struct instruments *instruments, struct runtime *runtime,
                            enum finding finding)
{
    struct process *process = g_new0(struct process, 1);

    process->instruments = instruments;
    process->runtime = *runtime;
    process->gils = g_ptr_array_new();
    process->awaited_gils = g_ptr_array_new();
    process->described_maps = g_array_new(false, false, sizeof(struct mapping));
    process->found_at = instruments->events.now;
    thread_list_init(&process->threads, runtime->memory.pid,
                     finding == FOUND_PYTHON ? &process->runtime : NULL, &instruments->events);
    return process;
}

void process_announce(struct process *process, uint64_t time)
{
    const struct runtime *runtime = &process->runtime;

    events_add_comm(events_of(process), moment_at(process, time), process->threads.comm, true);
    events_add(events_of(process), EVENT_PROCESS, moment_at(process, time),
               (int64_t[]){runtime->minor, runtime->layout.is_free_threaded, true}, "");
}

static bool is_alive(const struct process *process)
{
    return process->threads.runtime ? !process->runtime.memory.is_gone : process->gils->len > 0;
}

void process_survey(struct process *process)
{
    if (process->surveyed_at == events_of(process)->now)
        return;
    process->surveyed_at = events_of(process)->now;
    thread_list_take_census(&process->threads);
    if (process->threads.runtime && is_alive(process))
        match_gils_to_interpreters(process);
}

/* A daemon thread that asks for the GIL during finalization never runs. 3.9 to 3.13.7 end it. */
static void dismiss_daemons(struct process *process, struct gil *gil)
{
    struct runtime *runtime = &process->runtime;
    const struct contender *first = g_queue_peek_head(&gil->intervals.waiters);
    uint64_t now = events_of(process)->now;

    if (!first || !runtime->layout.runtime_finalizing ||
        first->waiting_since + LONG_WAIT_NS > now ||
        !memory_word(&runtime->memory, runtime->address + runtime->layout.runtime_finalizing))
        return;
    while (gil->intervals.waiters.head)
        intervals_leave(gil->intervals.waiters.head->data, gil->intervals.now);
}

/* Returns its holder, if it has one. */
static struct python_thread *look_at_gil(struct process *process, struct gil *gil)
{
    enum watching watching = process->instruments->watching;
    struct gil_state state;

    if (!process->threads.runtime ||
        !gil_state_read(&state, &process->runtime, gil->intervals.address))
        return NULL;

    struct python_thread *holder =
        state.locked ? thread_by_state(&process->threads, state.last_holder) : NULL;

    if (is_profiling(watching))
        return holder;
    if (gil_interval_ns(&state) != gil->interval_ns) {
        gil->interval_ns = gil_interval_ns(&state);
        describe_gil(process, gil, events_of(process)->now);
    }
    if (watching == WATCH_GIL && !gil->delivery.journal) {
        gil->alive_at = events_of(process)->now;
        if (!poll_gil(&gil->polling, &state, holder, &gil->intervals, &process->threads))
            process->has_strangers = true;
    }
    dismiss_daemons(process, gil);
    if (events_are_overdrawn(events_of(process)))
        return holder;
    sample_holder(process, gil, &state, holder);
    if (!sample_waiters(process, gil))
        process->has_strangers = true;
    return holder;
}

bool process_is_alive(struct process *process)
{
    if (process->threads.runtime)
        memory_word(&process->runtime.memory, process->runtime.address);
    return is_alive(process);
}

enum use {
    MAY_BE_IN_USE,
    IS_IDLE,
    IS_OVER,
};

static enum use follow_journal(struct process *process, struct gil *gil)
{
    uint64_t now = events_of(process)->now;
    uint64_t progress = gil->replay.tail + gil->replay.brief_holds;
    bool is_active = progress != gil->progress;
    bool is_idle = !is_active && !gil->intervals.holder && !gil->intervals.waiters.length &&
                   !gil->delivery.journal->unwritten_take && !gil->hold.tid;

    gil->progress = progress;
    if (is_idle && now - gil->alive_at < IDLE_CHECK_NS)
        return IS_IDLE;
    if (gil->replay.is_corrupt || (!is_active && delivery_is_over(&gil->delivery)))
        return IS_OVER;
    gil->alive_at = now;
    return MAY_BE_IN_USE;
}

static void survey_if_needed(struct process *process)
{
    uint64_t pause = SURVEY_PAUSE_NS + process->threads.all->len * SURVEY_PAUSE_A_THREAD_NS;

    if ((process->has_strangers || process->awaited_gils->len) &&
        events_of(process)->now - process->surveyed_at >= pause)
        process_survey(process);
    process->has_strangers = false;
}

bool process_look(struct process *process)
{
    struct python_thread *holder = NULL;

    survey_if_needed(process);
    play_journals(process, events_of(process)->now); /* every journal until then has arrived */
    for (size_t i = process->gils->len; i--;) {
        struct gil *gil = process->gils->pdata[i];
        enum use use = gil->delivery.journal ? follow_journal(process, gil) : MAY_BE_IN_USE;

        if (use == IS_OVER)
            end_gil(process, gil, true);
        else if (use == MAY_BE_IN_USE)
            holder = look_at_gil(process, gil) ?: holder;
    }
    if (is_profiling(process->instruments->watching) && !events_are_overdrawn(events_of(process))) {
        sample_running_threads(process, holder);
        if (process->instruments->watching == WATCH_THREADS)
            sample_parked_threads(process);
    }
    return is_alive(process);
}

bool process_flush(struct process *process)
{
    process_survey(process);
    if (!is_alive(process))
        return false;

    /* A thread is known to have gone before its last entries are read. */
    g_autoptr(GPtrArray) exited = thread_list_exited(&process->threads);

    play_journals(process, monotonic_ns());
    for (size_t i = 0; i < exited->len; i++)
        thread_list_remove(&process->threads, exited->pdata[i]);
    refresh_thread_names(&process->threads);
    for (size_t i = 0; i < process->gils->len; i++)
        intervals_flush(&((struct gil *)process->gils->pdata[i])->intervals);
    for (size_t i = 0; i < process->threads.all->len; i++)
        contender_flush(process->threads.all->pdata[i]);
    return true;
}

void process_end(struct process *process, bool has_exited)
{
    GPtrArray *threads = process->threads.all;

    while (process->gils->len)
        end_gil(process, process->gils->pdata[process->gils->len - 1], has_exited);
    if (has_exited) /* readers wait for the main thread, which need not have run Python */
        thread_by_own_tid(&process->threads, process->threads.own_pid, events_of(process)->now);
    while (has_exited && threads->len)
        thread_list_remove(&process->threads, threads->pdata[0]);
}

void process_free(struct process *process)
{
    thread_list_clear(&process->threads);
    codes_clear(&process->codes);
    memory_close(&process->runtime.memory);
    g_ptr_array_unref(process->gils);
    g_ptr_array_unref(process->awaited_gils);
    g_array_unref(process->described_maps);
    g_free(process);
}
