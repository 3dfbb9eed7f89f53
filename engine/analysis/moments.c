#include "analysis/moments.h"

enum {
    FIRST_SHIFT = 10,
    FIRST_CAPACITY = 100000,
    FEWEST_SLICES = 1024, /* about one for each pixel */
};

struct moments *moments_new(void)
{
    struct moments *moments = g_new(struct moments, 1);

    *moments = (struct moments){
        .list = g_array_new(false, false, sizeof(struct moment)),
        .latest = g_array_new(false, true, sizeof(uint32_t)),
        .shift = FIRST_SHIFT,
        .capacity = FIRST_CAPACITY,
        .first_time = UINT64_MAX,
    };
    return moments;
}

void moments_free(struct moments *moments)
{
    g_array_unref(moments->list);
    g_array_unref(moments->latest);
    g_free(moments);
}

/* Puts a moment after the first `count`, or into one of them. Returns the new count. */
static size_t place(struct moments *moments, size_t count, struct moment moment)
{
    struct moment *list = &g_array_index(moments->list, struct moment, 0);
    uint32_t *latest = &g_array_index(moments->latest, uint32_t, moment.entry);

    if (*latest < count && list[*latest].entry == moment.entry &&
        list[*latest].slice == moment.slice) {
        list[*latest].weight += moment.weight;
        return count;
    }
    *latest = count;
    list[count] = moment;
    return count + 1;
}

static void coarsen(struct moments *moments)
{
    uint64_t span = moments->last_time - moments->first_time;
    unsigned growth = 0;
    size_t count = 0;

    while (span >> (moments->shift + growth + 1) >= FEWEST_SLICES)
        growth++;
    for (size_t i = 0; i < moments->list->len; i++) {
        struct moment moment = g_array_index(moments->list, struct moment, i);

        moment.slice >>= growth;
        count = place(moments, count, moment);
    }
    g_array_set_size(moments->list, count);
    moments->shift += growth;
    moments->capacity = MAX(FIRST_CAPACITY, count + count / 2);
}

void moments_add(struct moments *moments, uint32_t entry, uint64_t time, uint64_t weight)
{
    size_t count = moments->list->len;

    moments->first_time = MIN(moments->first_time, time);
    moments->last_time = MAX(moments->last_time, time);
    if (entry >= moments->latest->len)
        g_array_set_size(moments->latest, entry + 1);
    g_array_set_size(moments->list, count + 1);
    count = place(moments, count, (struct moment){time >> moments->shift, weight, entry});
    g_array_set_size(moments->list, count);
    if (count >= moments->capacity)
        coarsen(moments);
}
