#include "analysis/sampler.h"

#include "stack/sketch.h"

enum {
    POSTPONED_BYTES = 8 << 20,
    SKETCHED_BYTES = 2 << 20,
};

struct postponed {
    struct event event;
    char *group;
    uint8_t bytes[];
};

static void postponed_free(void *data)
{
    struct postponed *sample = data;

    task_unref(sample->event.task);
    g_free(sample->group);
    g_free(sample);
}

struct sketched {
    struct sketch *sketch;
    uint64_t weight, time;
    char group[];
};

static void sketched_free(void *data)
{
    g_free(((struct sketched *)data)->sketch);
    g_free(data);
}

static void count(struct sampler *sampler, const char *group, const struct stack *stack,
                  uint64_t weight, uint64_t time)
{
    stack = stack_filter_apply(sampler->filter, stack);
    if (stack)
        tally_add(sampler->tally, group, stack, (struct weights){weight, 1}, time);
}

/* Leaves those that still wait for names, and all after them, if they take no more than `room`. */
static void count_sketched(struct sampler *sampler, size_t room)
{
    struct sketched *oldest;

    while ((oldest = g_queue_peek_head(&sampler->sketched)) &&
           (sampler->sketched_bytes > room || !sketch_lacks_names(oldest->sketch))) {
        sampler->sketched_bytes -= sketch_size(oldest->sketch);
        count(sampler, oldest->group, sketch_finish(oldest->sketch), oldest->weight, oldest->time);
        sketched_free(g_queue_pop_head(&sampler->sketched));
    }
}

static void keep_sketch(struct sampler *sampler, const char *group, const struct callchain *chain,
                        uint64_t weight, uint64_t time)
{
    size_t group_size = strlen(group) + 1;
    struct sketched *sample = g_malloc(sizeof(*sample) + group_size);

    *sample = (struct sketched){sketch_keep(chain), weight, time};
    memcpy(sample->group, group, group_size);
    g_queue_push_tail(&sampler->sketched, sample);
    sampler->sketched_bytes += sketch_size(sample->sketch);
    count_sketched(sampler, SKETCHED_BYTES);
}

static void add_now(struct sampler *sampler, const struct event *event, const char *group)
{
    struct frames *frames = session_frames(sampler->session);
    struct stack_context *stacks = session_stacks(sampler->session);
    const struct record *record = &event->record;
    bool has_period = event->period || record->type->period_offset;
    uint64_t weight = sampler->counts || !has_period ? 1 : event->period;

    if (sampler->detail != BY_FUNCTION) {
        count(sampler, group,
              callchain_resolve_stack(frames, stacks, record, event->task, sampler->detail), weight,
              record->time);
        return;
    }

    const struct callchain *chain = callchain_sketch(frames, stacks, record, event->task);

    if (chain->lacks_names || sampler->sketched.length)
        keep_sketch(sampler, group, chain, weight, record->time);
    else
        count(sampler, group, sketch_as_is(chain), weight, record->time);
}

static void add_postponed(struct sampler *sampler)
{
    for (struct postponed *sample; (sample = g_queue_pop_head(&sampler->postponed));
         postponed_free(sample))
        add_now(sampler, &sample->event, sample->group);
}

static void postpone(struct sampler *sampler, const struct event *event, const char *group)
{
    struct postponed *sample = g_malloc(sizeof(*sample) + event->record.size);

    *sample = (struct postponed){*event, g_strdup(group)};
    sample->event.record.bytes = memcpy(sample->bytes, event->record.bytes, event->record.size);
    task_ref(event->task);
    g_queue_push_tail(&sampler->postponed, sample);
    binaries_preload_kernel(event->task->binaries);
    sampler->postponed_bytes += sizeof(*sample) + event->record.size;
    if (sampler->postponed_bytes >= POSTPONED_BYTES)
        add_postponed(sampler);
}

void sampler_add(struct sampler *sampler, const struct event *event, const char *group)
{
    if (sampler->postponed_bytes < POSTPONED_BYTES &&
        record_cpumode(&event->record) == PERF_RECORD_MISC_KERNEL)
        postpone(sampler, event, group);
    else
        add_now(sampler, event, group);
}

void sampler_catch_up(struct sampler *sampler)
{
    add_postponed(sampler);
    count_sketched(sampler, 0);
}

void sampler_clear(struct sampler *sampler)
{
    g_queue_clear_full(&sampler->postponed, postponed_free);
    g_queue_clear_full(&sampler->sketched, sketched_free);
}
