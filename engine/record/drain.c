#include "record/drain.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/table.h"
#include "record/appender.h"
#include "record/catcher.h"
#include "record/layout.h"
#include "record/target.h"
#include "record/worker.h"
#include "symbols/fleeting.h"

#define NEVER_DUE INT64_MAX

enum {
    CATCHING_POLL_MS = 10 /* a container's binaries can be opened only while its processes live */
};

struct drain {
    struct drain_plan plan;
    struct drain_totals totals;
    GThread *thread;
    atomic_bool stopping;
    struct appender appender;
    struct family *family;   /* or NULL */
    struct catcher *catcher; /* or NULL */
    struct table skipping;   /* the setups of the events that skip the recorder, by id */
    uint32_t own_pid;

    struct pollfd *polled; /* the process that is awaited, then the rings */
    struct target target;
    int64_t started_at, next_count_at, enable_at, end_at;

    GByteArray *produced;
    uint64_t round_began_ns;
    bool round_has_records;

    struct ring_span *spans; /* what each ring held when this pass over them began */

    /* For each ring: the losses that it has reported, and where its latest record stands. */
    struct lost_record *reported;
    uint64_t scratch[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static void note_binary(struct drain *drain, const struct mapping_record *mapping)
{
    struct build_id id = {0};

    if (!(mapping->prot & PROT_EXEC))
        return;
    if (drain->catcher)
        catcher_add(drain->catcher, mapping);
    if (drain->plan.file < 0)
        return;
    if (mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        id.size = MIN(mapping->build_id_size, BUILD_ID_MAX);
        memcpy(id.bytes, mapping->build_id, id.size);
    }
    if (!g_hash_table_contains(drain->totals.binaries, mapping->path))
        g_hash_table_insert(drain->totals.binaries, g_strdup(mapping->path),
                            g_memdup2(&id, sizeof(id)));
}

static void output(struct drain *drain, const struct perf_event_header *record, int cpu)
{
    appender_add(&drain->appender, record);
    if (drain->plan.feed)
        feed_add(drain->plan.feed, record, cpu);
    drain->round_has_records |= record->type < RECORD_ATTR;
}

/* Every record passes through here. cpu is -1 unless it comes from a ring. */
static void take(struct drain *drain, const struct perf_event_header *record, int cpu)
{
    if (record->type == RECORD_SAMPLE)
        drain->totals.samples++;
    else if (record->type == RECORD_MMAP2)
        note_binary(drain, (const struct mapping_record *)record);
    if (drain->plan.unwinding)
        unwinding_add(drain->plan.unwinding, record);
    else
        output(drain, record, cpu);
}

static bool is_own_and_skipped(struct drain *drain, const struct perf_event_header *record)
{
    const struct sample_start *sample = (const struct sample_start *)record;

    return record->type == RECORD_SAMPLE && sample->pid == drain->own_pid &&
           table_get(&drain->skipping, sample->id);
}

static void take_from_ring(struct drain *drain, const struct perf_event_header *record,
                           size_t share)
{
    int cpu = drain->plan.descriptors->shares[share].cpu;
    const struct perf_event_header *name = NULL;
    uint64_t lost = drain->reported[share].count;

    if (is_own_and_skipped(drain, record))
        return;
    if (drain->family && !(record = family_filter(drain->family, record, cpu, &name)))
        return;
    if (name)
        take(drain, name, cpu);
    take(drain, record, cpu);
    if (record->type == RECORD_LOST)
        lost += ((const struct lost_record *)record)->count;
    drain->reported[share] = lost_until(record, cpu, lost);
}

static void empty_ring(struct drain *drain, size_t share)
{
    const struct ring_span *span = &drain->spans[share];
    const struct perf_event_header *record;

    for (size_t offset = 0; offset < span->size; offset += record->size)
        take_from_ring(drain, record = ring_record(span, offset, drain->scratch), share);
    ring_consume(&drain->plan.descriptors->shares[share].ring, span);
    appender_flush(&drain->appender);
}

/*
 * The kernel reports a loss before the next record that fits, and at the end there is none. Its
 * totals are asked only of a ring that has filled, since they are not of overflows alone.
 */
static void report_last_losses(struct drain *drain, size_t share)
{
    struct lost_record rest = drain->reported[share];
    const struct descriptors *descriptors = drain->plan.descriptors;
    uint64_t lost =
        descriptors->shares[share].ring.has_filled ? descriptors_lost(descriptors, share) : 0;

    drain->totals.lost += MAX(lost, rest.count);
    if (lost > rest.count && rest.header.size) {
        rest.count = lost - rest.count;
        take(drain, &rest.header, -1);
    }
}

static void empty_rings(struct drain *drain, bool final)
{
    const struct descriptors *descriptors = drain->plan.descriptors;

    for (size_t share = 0; share < descriptors->share_count; share++)
        drain->spans[share] = ring_peek(&descriptors->shares[share].ring);
    if (drain->family)
        family_update(drain->family);
    for (size_t share = 0; share < descriptors->share_count; share++) {
        empty_ring(drain, share);
        if (final)
            report_last_losses(drain, share);
    }
}

/* Returns whether the producer has given all that happened before this round began. */
static bool empty_producer(struct drain *drain, bool final)
{
    struct producer *producer = drain->plan.producer;
    GByteArray *produced = g_byte_array_set_size(drain->produced, 0);
    uint64_t complete_until = producer->collect(producer, produced, final);
    const struct perf_event_header *record;

    for (size_t offset = 0; offset < produced->len; offset += record->size)
        take(drain, record = (const struct perf_event_header *)(produced->data + offset), -1);
    return final || complete_until >= drain->round_began_ns;
}

static void output_unwound(struct drain *drain, bool final)
{
    GByteArray *unwound = g_byte_array_set_size(drain->produced, 0);
    const struct perf_event_header *record;

    unwinding_end_round(drain->plan.unwinding, final);
    unwinding_collect(drain->plan.unwinding, unwound);
    for (size_t offset = 0; offset < unwound->len; offset += record->size)
        output(drain, record = (const struct perf_event_header *)(unwound->data + offset), -1);
}

/* At the end of a round, readers take everything of the round before it to be in order. */
static void end_round(struct drain *drain, bool final)
{
    if (drain->plan.unwinding)
        output_unwound(drain, final);
    if (drain->round_has_records)
        appender_end_round(&drain->appender);
    if (drain->plan.feed)
        feed_end_round(drain->plan.feed);
    drain->round_has_records = false;
    drain->round_began_ns = g_get_monotonic_time() * 1000;
}

static void read_event(struct drain *drain, size_t event)
{
    const struct descriptors *descriptors = drain->plan.descriptors;
    struct count_record count = {.header = {RECORD_STAT, 0, sizeof(count)}};

    for (size_t share = 0; share < descriptors->share_count; share++)
        for (count.thread = 0; count.thread < descriptors->thread_count; count.thread++) {
            const struct descriptor *descriptor =
                descriptor_at(descriptors, share, event, count.thread);

            count.cpu = descriptors->shares[share].cpu;
            if (descriptor->fd < 0 ||
                read(descriptor->fd, count.reading, sizeof(count.reading)) <= 0)
                continue;
            if (!count.id)
                count.id = descriptor->id; /* the event's first, as in a feed */
            take(drain, &count.header, -1);
        }
}

static void read_counts(struct drain *drain, bool final)
{
    int64_t now = g_get_monotonic_time();
    struct count_round_record round = {
        {RECORD_STAT_ROUND, 0, sizeof(round)}, final, (now - drain->started_at) * 1000};

    if (now < drain->next_count_at && !final)
        return;
    drain->next_count_at += drain->plan.count_interval_ms * G_TIME_SPAN_MILLISECOND;
    for (size_t event = 0; event < drain->plan.descriptors->event_count; event++)
        read_event(drain, event);
    take(drain, &round.header, -1);
}

static void collect(struct drain *drain, bool final)
{
    if (drain->plan.count_interval_ms)
        read_counts(drain, final);
    else if (drain->plan.descriptors->shares[0].ring.control)
        empty_rings(drain, final);
    if (!drain->plan.producer || empty_producer(drain, final))
        end_round(drain, final);
    appender_flush(&drain->appender);
}

static enum drain_end reason_to_end(struct drain *drain)
{
    if (interrupted() || drain->appender.error ||
        (drain->plan.feed && feed_error(drain->plan.feed)))
        return DRAIN_STOPPED;
    if (target_has_ended(&drain->target))
        return DRAIN_TARGET_ENDED;
    if (g_get_monotonic_time() >= drain->end_at)
        return DRAIN_TIME_IS_UP;
    if (drain->plan.max_size && drain->appender.written >= drain->plan.max_size)
        return DRAIN_FILE_IS_FULL;
    return drain->stopping ? DRAIN_STOPPED : DRAIN_GOES_ON;
}

/* Waits for a ring to fill or the awaited process to end. The timeout bounds what a kill loses. */
static void await_work(struct drain *drain)
{
    int64_t due_at = MIN(drain->next_count_at, MIN(drain->enable_at, drain->end_at));
    int64_t due_ms = (due_at - g_get_monotonic_time()) / 1000 + 1;
    int most_ms = drain->catcher ? CATCHING_POLL_MS : INTERRUPT_POLL_MS;

    poll(drain->polled, 1 + drain->plan.descriptors->share_count, (int)CLAMP(due_ms, 0, most_ms));
    if (g_get_monotonic_time() >= drain->enable_at) {
        descriptors_enable_delayed(drain->plan.descriptors);
        drain->enable_at = NEVER_DUE;
    }
}

static void *record_until_end(void *data)
{
    struct drain *drain = data;

    worker_hurry();
    fleeting_set_recording(true);
    for (await_work(drain); !(drain->totals.end = reason_to_end(drain)); await_work(drain))
        collect(drain, false);
    drain->totals.ended_at = g_get_monotonic_time();
    descriptors_disable(drain->plan.descriptors);
    fleeting_set_recording(false);
    collect(drain, true);
    if (drain->plan.feed)
        feed_end(drain->plan.feed);
    drain->totals.file_error = drain->appender.error;
    drain->totals.compression_ratio = drain->appender.given / MAX(drain->appender.written, 1);
    return NULL;
}

static int64_t due_after(int64_t start, int64_t ms)
{
    return ms ? start + ms * G_TIME_SPAN_MILLISECOND : NEVER_DUE;
}

static void find_skipping(struct drain *drain)
{
    const struct descriptors *descriptors = drain->plan.descriptors;

    drain->own_pid = getpid();
    for (size_t event = 0; event < descriptors->event_count; event++) {
        if (!descriptors->events[event].skips_recorder)
            continue;

        g_autoptr(GArray) ids = descriptors_ids(descriptors, event);

        for (size_t i = 0; i < ids->len; i++)
            table_put(&drain->skipping, g_array_index(ids, uint64_t, i),
                      &descriptors->events[event]);
    }
}

struct drain *drain_start(const struct drain_plan *plan)
{
    struct drain *drain = g_new0(struct drain, 1);
    size_t rings = plan->descriptors->share_count;

    drain->plan = *plan;
    drain->totals.binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    appender_init(&drain->appender, plan->file, plan->compression);
    drain->family = family_new(plan->descriptors, plan->family);
    find_skipping(drain);
    drain->catcher = plan->count_interval_ms ? NULL : catcher_new();
    drain->spans = g_new(struct ring_span, rings);
    drain->produced = g_byte_array_new();
    drain->reported = g_new0(struct lost_record, rings);
    drain->polled = g_new(struct pollfd, 1 + rings);
    target_init(&drain->target, plan->pids, drain->polled);
    for (size_t i = 0; i < rings; i++) {
        const struct ring *ring = &plan->descriptors->shares[i].ring;

        drain->polled[1 + i] =
            (struct pollfd){.fd = ring->control ? ring->fd : -1, .events = POLLIN};
    }
    drain->started_at = g_get_monotonic_time();
    drain->next_count_at = due_after(drain->started_at, plan->count_interval_ms);
    drain->enable_at = due_after(drain->started_at, plan->delay_ms);
    drain->end_at =
        due_after(plan->delay_ms ? drain->enable_at : drain->started_at, plan->duration_ms);
    drain->thread = worker_start("drain", record_until_end, drain);
    return drain;
}

void drain_wait(struct drain *drain)
{
    g_clear_pointer(&drain->thread, g_thread_join);
}

const struct drain_totals *drain_stop(struct drain *drain)
{
    drain->stopping = true;
    drain_wait(drain);
    return &drain->totals;
}

void drain_free(struct drain *drain)
{
    drain_stop(drain);
    target_clear(&drain->target);
    g_hash_table_unref(drain->totals.binaries);
    g_byte_array_unref(drain->produced);
    appender_clear(&drain->appender);
    g_clear_pointer(&drain->family, family_free);
    g_clear_pointer(&drain->catcher, catcher_free);
    table_clear(&drain->skipping, NULL);
    g_free(drain->spans);
    g_free(drain->polled);
    g_free(drain->reported);
    g_free(drain);
}
