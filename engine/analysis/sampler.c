#include "analysis/sampler.h"

#include "stack/sketch.h"

enum {
    MOST_KERNEL_BYTES = 8 << 20,
    GENERATION_BYTES = 1 << 20,
};

struct waiting {
    GList link;
    uint64_t weight, time;
    struct sketch *sketch; /* one of these two */
    struct event *event;
    char group[];
};

static uint64_t weight_of(const struct sampler *sampler, const struct event *event)
{
    bool has_period = event->period || event->record.type->period_offset;

    return sampler->counts || !has_period ? 1 : event->period;
}

static const struct stack *resolve(const struct sampler *sampler, const struct event *event)
{
    return callchain_resolve_stack(session_frames(sampler->session),
                                   session_stacks(sampler->session), &event->record, event->task,
                                   sampler->detail);
}

static const struct callchain *sketch(const struct sampler *sampler, const struct event *event)
{
    return callchain_sketch(session_frames(sampler->session), session_stacks(sampler->session),
                            &event->record, event->task);
}

static void count(struct sampler *sampler, const char *group, const struct stack *stack,
                  uint64_t weight, uint64_t time)
{
    stack = stack_filter_apply(sampler->filter, stack);
    if (stack)
        tally_add(sampler->tally, group, stack, (struct weights){weight, 1}, time);
}

static struct event *keep_event(const struct event *event, struct arena *memory)
{
    struct event *copy = arena_take(memory, sizeof(*copy) + event->record.size);

    *copy = *event;
    copy->record.bytes = memcpy(copy + 1, event->record.bytes, event->record.size);
    task_ref(copy->task);
    return copy;
}

/* Without a chain, it is the event that waits. */
static void postpone(struct waiting_samples *samples, const struct event *event,
                     const struct callchain *chain, const char *group, uint64_t weight)
{
    size_t group_size = strlen(group) + 1;
    struct waiting *sample = arena_take(&samples->memory, sizeof(*sample) + group_size);

    *sample = (struct waiting){
        .link.data = sample,
        .weight = weight,
        .time = event->record.time,
        .sketch = chain ? sketch_keep(chain, &samples->memory) : NULL,
        .event = chain ? NULL : keep_event(event, &samples->memory),
    };
    memcpy(sample->group, group, group_size);
    g_queue_push_tail_link(&samples->queue, &sample->link);
    samples->lacks_names |= chain && chain->lacks_names;
}

static void drop_all(struct waiting_samples *samples)
{
    for (GList *link = samples->queue.head; link; link = link->next) {
        const struct waiting *sample = link->data;

        if (sample->event)
            task_unref(sample->event->task);
    }
    arena_clear(&samples->memory);
    *samples = (struct waiting_samples){0};
}

static void count_all(struct sampler *sampler, struct waiting_samples *samples)
{
    for (GList *link = samples->queue.head; link; link = link->next) {
        const struct waiting *sample = link->data;

        count(sampler, sample->group, sketch_finish(sample->sketch), sample->weight, sample->time);
    }
    drop_all(samples);
}

/* Even once the names are there, or which binaries get looked at would depend on timing. */
static void wait_for_kernel(struct sampler *sampler, const struct event *event, const char *group,
                            uint64_t weight)
{
    binaries_preload_kernel(event->task->binaries);
    postpone(&sampler->for_kernel, event, NULL, group, weight);
    sampler->kernel_bytes += sizeof(*event) + event->record.size;
}

/* So a name has had the time of one generation to come, and seldom keeps us waiting. */
static void start_generation(struct sampler *sampler)
{
    count_all(sampler, &sampler->older);
    if (!sampler->newer.lacks_names)
        count_all(sampler, &sampler->newer);
    sampler->older = sampler->newer;
    sampler->newer = (struct waiting_samples){0};
}

static void add_by_function(struct sampler *sampler, const struct event *event, const char *group,
                            uint64_t weight)
{
    const struct callchain *chain = sketch(sampler, event);

    if (!chain->lacks_names && !sampler->older.queue.length && !sampler->newer.queue.length) {
        count(sampler, group, sketch_as_is(chain), weight, event->record.time);
        return;
    }
    postpone(&sampler->newer, event, chain, group, weight);
    if (sampler->newer.memory.total > GENERATION_BYTES)
        start_generation(sampler);
}

static void add(struct sampler *sampler, const struct event *event, const char *group,
                uint64_t weight)
{
    if (sampler->detail == BY_FUNCTION)
        add_by_function(sampler, event, group, weight);
    else
        count(sampler, group, resolve(sampler, event), weight, event->record.time);
}

void sampler_add(struct sampler *sampler, const struct event *event, const char *group)
{
    uint64_t weight = weight_of(sampler, event);

    if (sampler->kernel_bytes < MOST_KERNEL_BYTES &&
        record_cpumode(&event->record) == PERF_RECORD_MISC_KERNEL)
        wait_for_kernel(sampler, event, group, weight);
    else
        add(sampler, event, group, weight);
}

void sampler_catch_up(struct sampler *sampler)
{
    for (GList *link = sampler->for_kernel.queue.head; link; link = link->next) {
        const struct waiting *sample = link->data;

        add(sampler, sample->event, sample->group, sample->weight);
    }
    drop_all(&sampler->for_kernel);
    count_all(sampler, &sampler->older);
    count_all(sampler, &sampler->newer);
}

void sampler_clear(struct sampler *sampler)
{
    drop_all(&sampler->older);
    drop_all(&sampler->newer);
    drop_all(&sampler->for_kernel);
}
