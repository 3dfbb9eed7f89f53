#include "python/watcher.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "python/members.h"
#include "record/worker.h"

enum {
    SEARCH_PERIOD_NS = 40000000,
    FLUSH_PERIOD_NS = 50000000,
    LATENESS_NS = 2000000,       /* of a journal's entry, or of a change between two looks */
    IDLE_PERIOD_NS = 2000000,    /* while there is no Python to watch */
    LONGEST_PERIOD_NS = 8000000, /* so that any stall is seen twice */
    PERIODS_A_COST = 8,          /* looks are spaced to use at most an eighth of a CPU */
    MAX_JOURNALS_AT_ONCE = 64,
};

struct watcher {
    struct producer producer;
    struct instruments instruments;
    struct members members;
    struct listener listener;
    GThread *thread;
    atomic_bool is_stopping;
    uint64_t period_ns, searched_at, flushed_at;
    uint64_t cpu_ns, cost_ns; /* of this thread so far, and of a look on average */

    pthread_mutex_t lock; /* of these two */
    GByteArray *ready;
    uint64_t complete_until;
};

static void hand_over(struct watcher *watcher, uint64_t complete_until)
{
    pthread_mutex_lock(&watcher->lock);
    events_complete(&watcher->instruments.events, complete_until, watcher->ready);
    watcher->complete_until = complete_until;
    pthread_mutex_unlock(&watcher->lock);
}

static bool is_due(uint64_t *done_at, uint64_t now, uint64_t period)
{
    if (now - *done_at < period)
        return false;
    *done_at = now;
    return true;
}

/* Returns false if more are waiting. */
static bool receive_journals(struct watcher *watcher)
{
    struct delivery delivery;

    for (int i = 0; i < MAX_JOURNALS_AT_ONCE; i++) {
        if (!listener_receive(&watcher->listener, &delivery))
            return true;
        members_add_journal(&watcher->members, &delivery);
    }
    return false;
}

static void look(struct watcher *watcher)
{
    struct instruments *instruments = &watcher->instruments;
    uint64_t before = instruments->events.now, now = events_advance(&instruments->events);
    bool has_all_journals = receive_journals(watcher);

    instruments->period_ns = MIN(now - before, LONGEST_PERIOD_NS);
    if (is_due(&watcher->searched_at, now, SEARCH_PERIOD_NS))
        members_search(&watcher->members);
    members_look(&watcher->members);
    if (has_all_journals && is_due(&watcher->flushed_at, now, FLUSH_PERIOD_NS)) {
        members_flush(&watcher->members);
        hand_over(watcher, now - LATENESS_NS);
    }
}

static uint64_t next_period(struct watcher *watcher)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    watcher->cost_ns += (int64_t)(cpu_ns - watcher->cpu_ns - watcher->cost_ns) / 64;
    watcher->cpu_ns = cpu_ns;
    if (!watcher->members.python_count)
        return IDLE_PERIOD_NS;

    uint64_t affordable = MAX(watcher->cost_ns * PERIODS_A_COST,
                              watcher->period_ns * events_slowdown(&watcher->instruments.events));

    return MAX(watcher->period_ns, MIN(affordable, LONGEST_PERIOD_NS));
}

/* The pauses vary, so that looks do not fall in step with a program's own timers. */
static void pause_until_next_look(struct watcher *watcher)
{
    uint64_t period = next_period(watcher);
    uint64_t due =
        watcher->instruments.events.now + period * 3 / 4 + hash_mix(watcher->cpu_ns) % (period / 2);

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){due / NS_PER_SECOND, due % NS_PER_SECOND}, NULL);
}

static void *watch(void *data)
{
    struct watcher *watcher = data;
    struct instruments *instruments = &watcher->instruments;

    /* A look that had to wait until some thread blocks would mostly find the GIL free. */
    prctl(PR_SET_TIMERSLACK, 1);
    worker_shorten_slices();
    instruments->has_cpu_times = proc_has_cpu_times();
    for (; !watcher->is_stopping; pause_until_next_look(watcher))
        look(watcher);
    while (!receive_journals(watcher))
        continue;
    look(watcher);
    members_flush(&watcher->members);
    members_end(&watcher->members);
    hand_over(watcher, monotonic_ns());
    return NULL;
}

static void stop(struct watcher *watcher)
{
    watcher->is_stopping = true;
    g_clear_pointer(&watcher->thread, g_thread_join);
}

static uint64_t collect(struct producer *producer, GByteArray *records, bool final)
{
    struct watcher *watcher = (struct watcher *)producer;

    if (final)
        stop(watcher);
    pthread_mutex_lock(&watcher->lock);
    g_byte_array_append(records, watcher->ready->data, watcher->ready->len);
    g_byte_array_set_size(watcher->ready, 0);

    uint64_t complete_until = watcher->complete_until;

    pthread_mutex_unlock(&watcher->lock);
    return complete_until;
}

struct watcher *watcher_new(enum watching watching)
{
    struct watcher *watcher = g_new0(struct watcher, 1);
    struct instruments *instruments = &watcher->instruments;

    watcher->producer.collect = collect;
    watcher->ready = g_byte_array_new();
    pthread_mutex_init(&watcher->lock, NULL);
    instruments->watching = watching;
    instruments->idle_event = -1;
    events_init(&instruments->events);
    instruments->walker = walker_new(&instruments->events);
    members_init(&watcher->members, instruments);
    return watcher;
}

const char *watcher_listen(struct watcher *watcher, GError **error)
{
    watcher->instruments.has_listener = listener_open(&watcher->listener, error);
    return watcher->instruments.has_listener ? watcher->listener.variable : NULL;
}

void watcher_start(struct watcher *watcher, const struct watch_plan *plan)
{
    struct instruments *instruments = &watcher->instruments;
    struct events *events = &instruments->events;

    if (!is_profiling(instruments->watching))
        instruments->idle_event = open_idle_event();
    events->complete_until = events_advance(events);
    events->clock_offset =
        plan->clock == CLOCK_MONOTONIC ? 0 : clock_ns(plan->clock) - monotonic_ns();
    events->describes_tasks = plan->describes_tasks;
    events->first_id = plan->first_id;
    watcher->period_ns = NS_PER_SECOND / plan->frequency;
    watcher->members.family.has_everyone = plan->has_everyone;
    watcher->members.family.has_descendants = plan->has_descendants;
    for (size_t i = 0; i < plan->pids->len; i++)
        members_add(&watcher->members, g_array_index(plan->pids, int, i), plan->are_named);
    watcher->thread = worker_start("python", watch, watcher);
}

struct producer *watcher_producer(struct watcher *watcher)
{
    return &watcher->producer;
}

void watcher_free(struct watcher *watcher)
{
    stop(watcher);
    members_clear(&watcher->members);
    listener_close(&watcher->listener);
    walker_free(watcher->instruments.walker);
    events_clear(&watcher->instruments.events);
    if (watcher->instruments.idle_event >= 0)
        close(watcher->instruments.idle_event);
    g_byte_array_unref(watcher->ready);
    pthread_mutex_destroy(&watcher->lock);
    g_free(watcher);
}
