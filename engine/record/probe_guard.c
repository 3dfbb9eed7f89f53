#include "record/probe_guard.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "record/descriptors.h"
#include "record/layout.h"
#include "record/worker.h"

enum {
    RING_SIZE = 128 << 10
};

/* The probes that are open on one task. */
struct anchor {
    uint64_t since;
    size_t count;
    int fds[];
};

struct probe_guard {
    struct descriptors *descriptors; /* of the event that stops swaps, or that tells of forks */
    atomic_uint lapses;

    /* Only on older kernels: */
    GArray *probes;
    GHashTable *anchors; /* by tid */
    GThread *watcher;
    int stop; /* an eventfd */
    uint64_t scratch[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static const struct perf_event_attr DUMMY = {
    .type = PERF_TYPE_SOFTWARE,
    .size = PERF_ATTR_SIZE_VER5,
    .config = PERF_COUNT_SW_DUMMY,
    .exclude_kernel = true,
    .use_clockid = true,
    .clockid = CLOCK_MONOTONIC,
};

/* Returns 0 or an errno. */
static int open_inherited(struct descriptors *descriptors, struct perf_event_attr attr)
{
    struct refusal refusal;

    attr.inherit = true;
    descriptors_set_event(descriptors, 0, &(struct event_setup){.attr = attr, .cgroup = -1});
    while ((refusal = descriptors_open(descriptors)).error == ESRCH)
        descriptors_drop_thread(descriptors, refusal.thread);
    return refusal.error;
}

static bool forbid_swaps(struct probe_guard *guard, const GArray *tids)
{
    g_autoptr(GArray) any_cpu = g_array_new(false, false, sizeof(int));
    struct perf_event_attr attr = DUMMY;

    attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    guard->descriptors = descriptors_new(g_array_append_vals(any_cpu, &(int){-1}, 1), tids, 1, 1);
    if (!open_inherited(guard->descriptors, attr))
        return true;
    g_clear_pointer(&guard->descriptors, descriptors_free);
    return false;
}

static void free_anchor(void *data)
{
    struct anchor *anchor = data;

    while (anchor->count)
        close(anchor->fds[--anchor->count]);
    g_free(anchor);
}

/* Returns whether the task was still there. */
static bool anchor_task(struct probe_guard *guard, uint32_t tid)
{
    struct anchor *anchor = g_malloc0(sizeof(*anchor) + guard->probes->len * sizeof(int));
    struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT, .size = PERF_ATTR_SIZE_VER5, .disabled = true};
    int error = 0;

    while (anchor->count < guard->probes->len && !error) {
        attr.config = g_array_index(guard->probes, int, anchor->count);
        if ((anchor->fds[anchor->count] = perf_event_open(&attr, (int)tid, -1, -1, 0)) < 0)
            error = errno;
        else
            anchor->count++;
    }
    if (error == ESRCH) {
        free_anchor(anchor);
        return false;
    }
    guard->lapses += error != 0;
    anchor->since = g_get_monotonic_time() * 1000;
    g_hash_table_insert(guard->anchors, GUINT_TO_POINTER(tid), anchor);
    return true;
}

/*
 * The child of a task with an anchor swaps with nobody. Otherwise parent and child may have
 * swapped, which does no harm unless one of them has exited before both have their anchors.
 */
static void follow_fork(struct probe_guard *guard, const struct fork_record *fork)
{
    const struct anchor *parent =
        g_hash_table_lookup(guard->anchors, GUINT_TO_POINTER(fork->parent_tid));
    bool could_swap = !parent || parent->since > fork->time;
    bool is_alive = anchor_task(guard, fork->tid);

    guard->lapses += could_swap && !(parent && is_alive);
}

static void read_ring(struct probe_guard *guard, struct ring *ring, GArray *news)
{
    struct ring_span span = ring_peek(ring);
    const struct perf_event_header *record;

    for (size_t offset = 0; offset < span.size; offset += record->size) {
        record = ring_record(&span, offset, guard->scratch);
        if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
            g_array_append_vals(news, record, 1);
        else if (record->type == RECORD_LOST)
            guard->lapses++;
    }
    ring_consume(ring, &span);
}

static int compare_times(const void *a, const void *b)
{
    const struct fork_record *first = a, *second = b;

    return (first->time > second->time) - (first->time < second->time);
}

static void follow_news(struct probe_guard *guard)
{
    g_autoptr(GArray) news = g_array_new(false, false, sizeof(struct fork_record));

    for (size_t i = 0; i < guard->descriptors->share_count; i++)
        read_ring(guard, &guard->descriptors->shares[i].ring, news);
    g_array_sort(news, compare_times);
    for (size_t i = 0; i < news->len; i++) {
        const struct fork_record *task = &g_array_index(news, struct fork_record, i);

        if (task->header.type == RECORD_FORK)
            follow_fork(guard, task);
        else
            g_hash_table_remove(guard->anchors, GUINT_TO_POINTER(task->tid));
    }
}

static void *watch(void *data)
{
    struct probe_guard *guard = data;
    size_t rings = guard->descriptors->share_count;
    g_autofree struct pollfd *polled = g_new(struct pollfd, 1 + rings);

    /* It races with the target, also on a busy machine. Who may set probes may do this. */
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    polled[0] = (struct pollfd){.fd = guard->stop, .events = POLLIN};
    for (size_t i = 0; i < rings; i++)
        polled[1 + i] =
            (struct pollfd){.fd = guard->descriptors->shares[i].ring.fd, .events = POLLIN};
    while (!polled[0].revents) {
        poll(polled, 1 + rings, -1);
        follow_news(guard);
    }
    return NULL;
}

static bool start_watching(struct probe_guard *guard, const GArray *cpus, const GArray *tids)
{
    struct perf_event_attr ring = DUMMY, forks = DUMMY;

    ring.watermark = true;
    ring.wakeup_watermark = 1;
    forks.task = true;
    guard->descriptors = descriptors_new(cpus, tids, 1, 1);
    if (descriptors_map(guard->descriptors, &ring, RING_SIZE) ||
        open_inherited(guard->descriptors, forks) || (guard->stop = eventfd(0, EFD_CLOEXEC)) < 0)
        return false;
    for (size_t i = 0; i < tids->len; i++)
        anchor_task(guard, g_array_index(tids, int, i));
    guard->watcher = worker_start("probe guard", watch, guard);
    return true;
}

struct probe_guard *probe_guard_new(const GArray *cpus, const GArray *tids, const GArray *probes)
{
    struct probe_guard *guard = g_new0(struct probe_guard, 1);

    guard->probes = g_array_copy((GArray *)probes);
    guard->anchors = g_hash_table_new_full(NULL, NULL, NULL, free_anchor);
    if (!forbid_swaps(guard, tids) && !start_watching(guard, cpus, tids))
        guard->lapses = tids->len;
    return guard;
}

unsigned probe_guard_lapses(const struct probe_guard *guard)
{
    return guard->lapses;
}

void probe_guard_free(struct probe_guard *guard)
{
    if (guard->watcher) {
        eventfd_write(guard->stop, 1);
        g_thread_join(guard->watcher);
        close(guard->stop);
    }
    g_hash_table_unref(guard->anchors);
    g_array_unref(guard->probes);
    descriptors_free(guard->descriptors);
    g_free(guard);
}
