#include "record/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/worker.h"

struct pass {
    struct descriptors *descriptors;
    void (*visit)(struct pass *pass, struct share *share);
    atomic_size_t next_share;
    atomic_bool refused;
    unsigned long request;
    bool (*applies)(const struct event_setup *setup); /* or NULL for all */
};

static size_t share_size(const struct descriptors *descriptors)
{
    return descriptors->event_count * descriptors->thread_count;
}

static void *visit_shares(void *data)
{
    struct pass *pass = data;

    for (size_t i; (i = pass->next_share++) < pass->descriptors->share_count;)
        pass->visit(pass, &pass->descriptors->shares[i]);
    return NULL;
}

/* The calling thread is one of the workers, so with one worker no thread is started. */
static void run_pass(struct pass *pass)
{
    size_t count = MIN(pass->descriptors->workers, pass->descriptors->share_count);
    GThread **workers = g_new(GThread *, count);

    for (size_t i = 1; i < count; i++)
        workers[i] = worker_start("descriptors", visit_shares, pass);
    visit_shares(pass);
    for (size_t i = 1; i < count; i++)
        g_thread_join(workers[i]);
    g_free(workers);
}

/*
 * The descriptor that a share visits at a step. Shares start at different threads, because workers
 * that moved in step would queue for the same thread's lock.
 */
static size_t slot_at(const struct descriptors *descriptors, const struct share *share, size_t step)
{
    size_t threads = descriptors->thread_count;
    size_t lead = (share - descriptors->shares) * threads / descriptors->share_count;

    return step / threads * threads + (step + lead) % threads;
}

static void close_descriptor(struct descriptor *descriptor)
{
    if (descriptor->fd >= 0)
        close(descriptor->fd);
    descriptor->fd = -1;
}

static bool has_cpu(const struct event_setup *setup, int cpu)
{
    for (size_t i = 0; setup->cpus && i < setup->cpus->len; i++)
        if (g_array_index(setup->cpus, int, i) == cpu)
            return true;
    return !setup->cpus || cpu < 0;
}

static bool is_wanted(const struct descriptors *descriptors, const struct share *share,
                      size_t event, size_t thread)
{
    const struct event_setup *setup = &descriptors->events[event];

    return setup->attr.size && has_cpu(setup, share->cpu) &&
           (setup->subject_offset ? thread == 0 : descriptors->tids[thread] != 0);
}

static int open_event(const struct descriptors *descriptors, const struct share *share,
                      size_t event, size_t thread)
{
    const struct event_setup *setup = &descriptors->events[event];
    int leader = share->descriptors[setup->leader * descriptors->thread_count + thread].fd;
    int tid = setup->subject_offset ? -1 : descriptors->tids[thread];

    if (setup->cgroup >= 0)
        return perf_event_open(&setup->attr, setup->cgroup, share->cpu, leader,
                               PERF_FLAG_PID_CGROUP);
    return perf_event_open(&setup->attr, tid, share->cpu, leader, 0);
}

static struct refusal open_descriptor(const struct descriptors *descriptors, struct share *share,
                                      size_t event, size_t thread)
{
    struct descriptor *descriptor = &share->descriptors[event * descriptors->thread_count + thread];
    const char *filter = descriptors->events[event].filter;
    int fd = descriptor->fd = open_event(descriptors, share, event, thread);
    bool is_open = fd >= 0 && !ioctl(fd, PERF_EVENT_IOC_ID, &descriptor->id) &&
                   (!share->ring.control || !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, share->ring.fd));

    if (is_open && (!filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)))
        return (struct refusal){0};

    struct refusal refusal = {errno, is_open, event, thread};

    close_descriptor(descriptor);
    return refusal;
}

static void open_share(struct pass *pass, struct share *share)
{
    const struct descriptors *descriptors = pass->descriptors;

    share->refusal.error = 0;
    for (; share->opened < share_size(descriptors) && !pass->refused; share->opened++) {
        size_t slot = slot_at(descriptors, share, share->opened);
        size_t event = slot / descriptors->thread_count, thread = slot % descriptors->thread_count;

        if (share->descriptors[slot].fd >= 0 || !is_wanted(descriptors, share, event, thread))
            continue;
        share->refusal = open_descriptor(descriptors, share, event, thread);
        if (share->refusal.error) {
            pass->refused = true;
            return;
        }
    }
}

static void control_share(struct pass *pass, struct share *share)
{
    const struct descriptors *descriptors = pass->descriptors;

    for (size_t step = 0; step < share_size(descriptors); step++) {
        int fd = share->descriptors[slot_at(descriptors, share, step)].fd;
        const struct event_setup *setup = &descriptors->events[step / descriptors->thread_count];

        if (fd >= 0 && (!pass->applies || pass->applies(setup)))
            ioctl(fd, pass->request, 0);
    }
}

static void close_share(struct pass *pass, struct share *share)
{
    for (size_t step = 0; step < share_size(pass->descriptors); step++)
        close_descriptor(&share->descriptors[slot_at(pass->descriptors, share, step)]);
    ring_close(&share->ring);
    g_free(share->descriptors);
}

/*
 * Each doubling of a descriptor table that threads share waits for an RCU grace period, which
 * takes longer than opening a thousand events. So grow it in one step, before the workers start.
 */
static void grow_descriptor_table(size_t more)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);

    int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(more + 64, limit.rlim_cur - 1));

    if (fd >= 0)
        close(fd);
}

struct descriptors *descriptors_new(const GArray *cpus, const GArray *tids, size_t event_count,
                                    size_t workers)
{
    struct descriptors *descriptors = g_new(struct descriptors, 1);

    *descriptors = (struct descriptors){
        .shares = g_new0(struct share, cpus->len),
        .events = g_new0(struct event_setup, event_count),
        .tids = g_memdup2(tids->data, tids->len * sizeof(int)),
        .share_count = cpus->len,
        .event_count = event_count,
        .thread_count = tids->len,
        .workers = workers,
    };
    for (size_t i = 0; i < cpus->len; i++) {
        struct share *share = &descriptors->shares[i];

        share->cpu = g_array_index(cpus, int, i);
        share->descriptors = g_new(struct descriptor, share_size(descriptors));
        for (size_t slot = 0; slot < share_size(descriptors); slot++)
            share->descriptors[slot].fd = -1;
    }
    return descriptors;
}

static void clear_setup(struct event_setup *setup)
{
    g_clear_pointer(&setup->filter, g_free);
    g_clear_pointer(&setup->cpus, g_array_unref);
}

void descriptors_free(struct descriptors *descriptors)
{
    run_pass(&(struct pass){.descriptors = descriptors, .visit = close_share});
    g_free(descriptors->shares);
    for (size_t i = 0; i < descriptors->event_count; i++)
        clear_setup(&descriptors->events[i]);
    g_free(descriptors->events);
    g_free(descriptors->tids);
    g_free(descriptors);
}

int descriptors_map(struct descriptors *descriptors, const struct perf_event_attr *attr,
                    size_t ring_size)
{
    int error = 0;

    for (size_t i = 0; i < descriptors->share_count && !error; i++)
        error =
            ring_open(&descriptors->shares[i].ring, attr, 0, descriptors->shares[i].cpu, ring_size);
    for (size_t i = 0; i < descriptors->share_count && error; i++)
        ring_close(&descriptors->shares[i].ring);
    return error;
}

static void close_event(struct descriptors *descriptors, size_t event)
{
    for (size_t i = 0; i < descriptors->share_count; i++) {
        for (size_t thread = 0; thread < descriptors->thread_count; thread++)
            close_descriptor(descriptor_at(descriptors, i, event, thread));
        descriptors->shares[i].opened =
            MIN(descriptors->shares[i].opened, event * descriptors->thread_count);
    }
}

/* Whatever else changes with a refusal changes the attr too. */
static bool is_same_setup(const struct event_setup *a, const struct event_setup *b)
{
    return !memcmp(&a->attr, &b->attr, sizeof(a->attr)) && a->leader == b->leader;
}

void descriptors_set_event(struct descriptors *descriptors, size_t event,
                           const struct event_setup *setup)
{
    if (!is_same_setup(&descriptors->events[event], setup))
        for (size_t i = event; i < descriptors->event_count; i++)
            if (i == event || descriptors->events[i].leader == event)
                close_event(descriptors, i);
    clear_setup(&descriptors->events[event]);
    descriptors->events[event] = *setup;
}

void descriptors_drop_thread(struct descriptors *descriptors, size_t thread)
{
    descriptors->tids[thread] = 0;
}

struct refusal descriptors_open(struct descriptors *descriptors)
{
    grow_descriptor_table(descriptors->share_count * (share_size(descriptors) + 1));
    run_pass(&(struct pass){.descriptors = descriptors, .visit = open_share});
    for (size_t i = 0; i < descriptors->share_count; i++)
        if (descriptors->shares[i].refusal.error)
            return descriptors->shares[i].refusal;
    return (struct refusal){0};
}

static void control(struct descriptors *descriptors, unsigned long request,
                    bool (*applies)(const struct event_setup *setup))
{
    run_pass(&(struct pass){.descriptors = descriptors,
                            .visit = control_share,
                            .request = request,
                            .applies = applies});
}

static bool starts_at_once(const struct event_setup *setup)
{
    return !setup->is_delayed && !setup->attr.enable_on_exec;
}

static bool is_delayed(const struct event_setup *setup)
{
    return setup->is_delayed;
}

void descriptors_enable(struct descriptors *descriptors)
{
    control(descriptors, PERF_EVENT_IOC_ENABLE, starts_at_once);
}

void descriptors_enable_delayed(struct descriptors *descriptors)
{
    control(descriptors, PERF_EVENT_IOC_ENABLE, is_delayed);
}

void descriptors_disable(struct descriptors *descriptors)
{
    control(descriptors, PERF_EVENT_IOC_DISABLE, NULL);
}

GArray *descriptors_ids(const struct descriptors *descriptors, size_t event)
{
    GArray *ids = g_array_new(false, false, sizeof(uint64_t));

    for (size_t share = 0; share < descriptors->share_count; share++)
        for (size_t thread = 0; thread < descriptors->thread_count; thread++) {
            const struct descriptor *descriptor = descriptor_at(descriptors, share, event, thread);

            if (descriptor->fd >= 0)
                g_array_append_val(ids, descriptor->id);
        }
    return ids;
}

uint64_t descriptors_lost(const struct descriptors *descriptors, size_t share)
{
    uint64_t lost = 0;

    for (size_t slot = 0; slot < share_size(descriptors); slot++) {
        int fd = descriptors->shares[share].descriptors[slot].fd;
        struct {
            uint64_t value, id, lost; /* the last only with PERF_FORMAT_LOST */
        } reading;

        if (fd >= 0 && read(fd, &reading, sizeof(reading)) == sizeof(reading))
            lost += reading.lost;
    }
    return lost;
}
