#include "analysis/tally.h"

#include "base/prefetch.h"
#include "data/record.h"

void tally_init(struct tally *tally, bool keeps_times)
{
    *tally = (struct tally){.entries = g_ptr_array_new(),
                            .frames = g_ptr_array_new(),
                            .moments = keeps_times ? moments_new() : NULL,
                            .groups = g_string_chunk_new(1 << 12)};
}

void tally_clear(struct tally *tally)
{
    g_clear_pointer(&tally->entries, g_ptr_array_unref);
    g_clear_pointer(&tally->groups, g_string_chunk_free);
    g_clear_pointer(&tally->frames, g_ptr_array_unref);
    g_clear_pointer(&tally->moments, moments_free);
    table_clear(&tally->by_hash, NULL);
    table_clear(&tally->frame_numbers, NULL);
    arena_clear(&tally->memory);
    for (size_t i = 0; i < TALLY_BATCH; i++)
        g_clear_pointer(&tally->waiting[i].entry.stack, g_free);
}

static bool entry_is(const struct tally_entry *entry, const char *group, const struct stack *stack)
{
    return entry->group == group &&
           (entry->stack && stack ? stack_equals(entry->stack, stack) : entry->stack == stack);
}

static struct tally_entry *entry_new(struct tally *tally, const char *group,
                                     const struct stack *stack)
{
    size_t size = stack ? stack_size(stack->count) : 0;
    struct tally_entry *entry = arena_take(&tally->memory, sizeof(*entry) + size);

    *entry = (struct tally_entry){
        group, {0}, stack ? memcpy(entry + 1, stack, size) : NULL, tally->entries->len};
    return entry;
}

static void add_now(struct tally *tally, uint64_t key, const char *group, const struct stack *stack,
                    struct weights weights, uint64_t time)
{
    struct tally_entry *entry;

    while ((entry = table_get(&tally->by_hash, key)) && !entry_is(entry, group, stack))
        key++;
    if (!entry) {
        entry = entry_new(tally, group, stack);
        table_put(&tally->by_hash, key, entry);
        g_ptr_array_add(tally->entries, entry);
    }
    weights_add(&entry->weights, weights);
    if (tally->moments && time != NO_TIME)
        moments_add(tally->moments, entry->index, time, weights.weight);
}

void tally_flush(struct tally *tally)
{
    const struct waiting_entry *at, *end = tally->waiting + tally->waiting_count;

    for (at = tally->waiting; at < end; at++) {
        const char *likely = table_get(&tally->by_hash, at->key);

        if (likely)
            prefetch(likely, sizeof(at->entry) + stack_size(at->entry.stack->count));
    }
    for (at = tally->waiting; at < end; at++)
        add_now(tally, at->key, at->entry.group, at->entry.stack, at->entry.weights, at->time);
    tally->waiting_count = 0;
}

static void add_later(struct tally *tally, uint64_t key, const char *group,
                      const struct stack *stack, struct weights weights, uint64_t time)
{
    struct waiting_entry *waiting = &tally->waiting[tally->waiting_count++];
    struct stack *copy = waiting->entry.stack;
    size_t size = stack_size(stack->count);

    table_prefetch(&tally->by_hash, key);
    if (size > waiting->room)
        copy = g_realloc(copy, waiting->room = 2 * size);
    waiting->key = key;
    waiting->time = time;
    waiting->entry = (struct tally_entry){
        .group = group, .weights = weights, .stack = memcpy(copy, stack, size)};
    if (tally->waiting_count == TALLY_BATCH)
        tally_flush(tally);
}

void tally_add(struct tally *tally, const char *group, const struct stack *stack,
               struct weights weights, uint64_t time)
{
    if (!tally->latest_group || strcmp(group, tally->latest_group) != 0)
        tally->latest_group = g_string_chunk_insert_const(tally->groups, group);
    group = tally->latest_group;
    if (stack)
        add_later(tally, hash_mix((uintptr_t)group) + stack->hash, group, stack, weights, time);
    else
        add_now(tally, (uintptr_t)group, group, NULL, weights, time);
}

void tally_add_all(struct tally *tally, const struct tally *other)
{
    for (size_t i = 0; i < other->entries->len; i++) {
        const struct tally_entry *entry = other->entries->pdata[i];

        tally_add(tally, entry->group, entry->stack, entry->weights, NO_TIME);
    }
}

void tally_list_frames(struct tally *tally)
{
    for (size_t i = 0; i < tally->entries->len; i++) {
        const struct stack *stack = ((struct tally_entry *)tally->entries->pdata[i])->stack;

        for (size_t depth = 0; stack && depth < stack->count; depth++) {
            if (tally_frame_number(tally, stack->frames[depth]))
                continue;
            g_ptr_array_add(tally->frames, (void *)stack->frames[depth]);
            table_put(&tally->frame_numbers, (uintptr_t)stack->frames[depth],
                      GSIZE_TO_POINTER(tally->frames->len));
        }
    }
}

static struct place_total *total_of(GArray *totals, struct table *numbers, const char *group,
                                    uint32_t place)
{
    size_t number = GPOINTER_TO_SIZE(table_get(numbers, place));

    if (!number) {
        g_array_append_vals(totals, &(struct place_total){.group = group, .place = place}, 1);
        table_put(numbers, place, GSIZE_TO_POINTER(number = totals->len));
    }
    return &g_array_index(totals, struct place_total, number - 1);
}

static void numbers_free(void *numbers)
{
    table_clear(numbers, NULL);
    g_free(numbers);
}

GArray *tally_totals(const struct tally *tally, const uint32_t *places)
{
    GArray *totals = g_array_new(false, false, sizeof(struct place_total));
    g_autoptr(GHashTable) by_group = g_hash_table_new_full(NULL, NULL, NULL, numbers_free);

    for (uint32_t i = 1; i <= tally->entries->len; i++) {
        const struct tally_entry *entry = tally->entries->pdata[i - 1];
        struct table *numbers = g_hash_table_lookup(by_group, entry->group);

        if (!numbers)
            g_hash_table_insert(by_group, (char *)entry->group, numbers = g_new0(struct table, 1));
        for (size_t depth = 0; entry->stack && depth < entry->stack->count; depth++) {
            uint32_t place = places[tally_frame_number(tally, entry->stack->frames[depth])];
            struct place_total *total = total_of(totals, numbers, entry->group, place);

            /* A function that calls itself is in the stack many times, and counts once. */
            total->self += depth ? 0 : entry->weights.weight;
            total->total += total->counted == i ? 0 : entry->weights.weight;
            total->counted = i;
        }
    }
    return totals;
}
