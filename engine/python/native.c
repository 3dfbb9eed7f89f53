#include "python/native.h"

#include <unistd.h>

enum {
    PERIOD_NS = 900000, /* so that there is one between any two looks */
    MAX_DESCRIBED = 4096,
};

static struct perf_event_attr user_event(unsigned config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER0,
        .config = config,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
}

int open_idle_event(void)
{
    struct perf_event_attr attr = user_event(PERF_COUNT_SW_DUMMY);

    attr.disabled = true;
    return perf_event_open(&attr, 0, -1, -1, 0);
}

void ip_sampler_open(struct ip_sampler *sampler, int tid)
{
    struct perf_event_attr attr = user_event(PERF_COUNT_SW_CPU_CLOCK);

    attr.sample_period = PERIOD_NS;
    attr.sample_type = PERF_SAMPLE_IP;
    ring_open(&sampler->ring, &attr, tid, -1, getpagesize());
}

void ip_sampler_close(struct ip_sampler *sampler)
{
    ring_close(&sampler->ring);
}

uint64_t ip_sampler_read(struct ip_sampler *sampler)
{
    if (!sampler->ring.control)
        return 0;

    struct ring_span span = ring_peek(&sampler->ring);
    const struct perf_event_header *record;
    uint64_t ip = 0, scratch[8]; /* more than any record of this event */

    for (size_t offset = 0; offset < span.size; offset += record->size) {
        record = ring_record(&span, offset, scratch);
        if (record->type == RECORD_SAMPLE)
            ip = load64(record + 1, false);
    }
    ring_consume(&sampler->ring, &span);
    return ip;
}

static bool contains(const struct mapping *map, uint64_t ip)
{
    return ip >= map->start && ip < map->end;
}

void describe_mapping(GArray *described, struct events *events, struct moment moment, uint64_t ip)
{
    if (!events->describes_tasks || described->len == MAX_DESCRIBED)
        return;
    for (size_t i = 0; i < described->len; i++)
        if (contains(&g_array_index(described, struct mapping, i), ip))
            return;

    g_autoptr(GArray) maps = proc_maps(moment.pid);

    for (size_t i = 0; maps && i < maps->len; i++) {
        const struct mapping *map = &g_array_index(maps, struct mapping, i);

        if (contains(map, ip) && strlen(map->path) < PATH_MAX) {
            events_add_mapping(events, moment, map);
            g_array_append_vals(described, &(struct mapping){.start = map->start, .end = map->end},
                                1);
        }
    }
}
