#include "analysis/sampler.h"

enum {
    POSTPONED_BYTES = 8 << 20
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

static void add_now(struct sampler *sampler, const struct event *event, const char *group)
{
    struct session *session = sampler->session;
    bool has_period = event->period || event->record.type->period_offset;
    uint64_t weight = sampler->counts || !has_period ? 1 : event->period;
    const struct stack *stack =
        callchain_resolve_stack(session_frames(session), session_stacks(session), &event->record,
                                event->task, sampler->detail);

    stack = stack_filter_apply(sampler->filter, stack);
    if (stack)
        tally_add(sampler->tally, group, stack, (struct weights){weight, 1}, event->record.time);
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
        sampler_catch_up(sampler);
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
    for (struct postponed *sample; (sample = g_queue_pop_head(&sampler->postponed));
         postponed_free(sample))
        add_now(sampler, &sample->event, sample->group);
}

void sampler_clear(struct sampler *sampler)
{
    g_queue_clear_full(&sampler->postponed, postponed_free);
}
