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

static int open_descriptor(struct descriptor *descriptor, const struct perf_event_attr *attr,
                           int tid, const struct share *share)
{
    descriptor->fd = perf_event_open(attr, tid, share->cpu);
    if (descriptor->fd >= 0 && !ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &descriptor->id) &&
        (!share->ring.control || !ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, share->ring.fd)))
        return 0;

    int failure = errno;

    close_descriptor(descriptor);
    return failure;
}

static void open_share(struct pass *pass, struct share *share)
{
    const struct descriptors *descriptors = pass->descriptors;

    share->refusal.error = 0;
    for (; share->opened < share_size(descriptors) && !pass->refused; share->opened++) {
        size_t slot = slot_at(descriptors, share, share->opened);
        size_t event = slot / descriptors->thread_count, thread = slot % descriptors->thread_count;
        const struct perf_event_attr *attr = &descriptors->attrs[event];

        if (share->descriptors[slot].fd >= 0 || !attr->size || !descriptors->tids[thread])
            continue;

        int error =
            open_descriptor(&share->descriptors[slot], attr, descriptors->tids[thread], share);

        if (error) {
            share->refusal = (struct refusal){error, event, thread};
            pass->refused = true;
            return;
        }
    }
}

static void control_share(struct pass *pass, struct share *share)
{
    for (size_t step = 0; step < share_size(pass->descriptors); step++) {
        int fd = share->descriptors[slot_at(pass->descriptors, share, step)].fd;

        if (fd >= 0)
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
        .attrs = g_new0(struct perf_event_attr, event_count),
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

void descriptors_free(struct descriptors *descriptors)
{
    run_pass(&(struct pass){.descriptors = descriptors, .visit = close_share});
    g_free(descriptors->shares);
    g_free(descriptors->attrs);
    g_free(descriptors->tids);
    g_free(descriptors);
}

int descriptors_map(struct descriptors *descriptors, const struct perf_event_attr *attr,
                    size_t ring_size)
{
    int error = 0;

    for (size_t i = 0; i < descriptors->share_count && !error; i++)
        error =
            ring_open(&descriptors->shares[i].ring, attr, descriptors->shares[i].cpu, ring_size);
    for (size_t i = 0; i < descriptors->share_count && error; i++)
        ring_close(&descriptors->shares[i].ring);
    return error;
}

void descriptors_set_event(struct descriptors *descriptors, size_t event,
                           const struct perf_event_attr *attr)
{
    if (!memcmp(&descriptors->attrs[event], attr, sizeof(*attr)))
        return;
    descriptors->attrs[event] = *attr;
    for (size_t i = 0; i < descriptors->share_count; i++) {
        for (size_t thread = 0; thread < descriptors->thread_count; thread++)
            close_descriptor(descriptor_at(descriptors, i, event, thread));
        descriptors->shares[i].opened =
            MIN(descriptors->shares[i].opened, event * descriptors->thread_count);
    }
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

static void control(struct descriptors *descriptors, unsigned long request)
{
    run_pass(
        &(struct pass){.descriptors = descriptors, .visit = control_share, .request = request});
}

void descriptors_enable(struct descriptors *descriptors)
{
    control(descriptors, PERF_EVENT_IOC_ENABLE);
}

void descriptors_disable(struct descriptors *descriptors)
{
    control(descriptors, PERF_EVENT_IOC_DISABLE);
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
