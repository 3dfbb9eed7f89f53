#include "record/keeper.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "data/source.h"
#include "machine/machine.h"
#include "record/worker.h"
#include "symbols/keep.h"

struct keeper {
    int file;
    int finished; /* an eventfd */
    GThread *thread;
    struct store *store;
    bool has_profile;

    struct keep *keep;
    struct machine *machine;
    uint64_t latest_time;
    struct table whole_spaces; /* the versions of those whose every binary has been kept */
};

static void keep_map(struct keeper *keeper, const struct task *task, const struct map *map)
{
    keep_binary(keeper->keep, map->binary,
                &(struct keep_mapping){task->pid, map->start, map->end - map->start});
}

/* `last` is the map of the address before, which the next is often in too. Returns this one's. */
static const struct map *keep_address(struct keeper *keeper, const struct task *task,
                                      uint64_t address, const struct map *last)
{
    if (last && last->start <= address && address < last->end)
        return last;

    const struct map *map = task_find_map(task, PERF_RECORD_MISC_USER, address)
                                ?: task_find_map(task, PERF_RECORD_MISC_KERNEL, address);

    if (map && map->executable)
        keep_map(keeper, task, map);
    return map;
}

/* Which callers are in a copy of a stack is not known until someone unwinds it. */
static void keep_whole_space(struct keeper *keeper, const struct task *task)
{
    if (table_put(&keeper->whole_spaces, maps_version(task->user), keeper))
        return;
    for (const struct map *map = maps_after(task->user, 0); map;
         map = maps_after(task->user, map->end))
        if (map->executable)
            keep_map(keeper, task, map);
}

static void keep_sample(struct keeper *keeper, const struct record *record, const struct task *task)
{
    const struct map *last = keep_address(keeper, task, sample_ip(record), NULL);
    struct sample sample;

    if (!event_type_has(record->type, PERF_SAMPLE_CALLCHAIN) || !sample_parse(record, &sample))
        return;
    for (size_t i = 0; i < sample.callchain.count; i++)
        if (words_at(sample.callchain, i) < (uint64_t)PERF_CONTEXT_MAX)
            last = keep_address(keeper, task, words_at(sample.callchain, i), last);
    if (sample.user_stack.size)
        keep_whole_space(keeper, task);
}

static void take_record(struct keeper *keeper, const struct record *record)
{
    bool is_of_task = record->kind == RECORD_FORK || record->kind == RECORD_EXIT;
    struct sideband sideband;

    if (is_of_task)
        sideband_parse(record, &sideband);
    /* We cannot wait for perfect order, and a fork that comes late would undo its child's exec. */
    if (record->kind == RECORD_FORK && record->time < keeper->latest_time &&
        machine_find_task(keeper->machine, sideband.task.tid))
        return;
    if (record->time != NO_TIME)
        keeper->latest_time = MAX(keeper->latest_time, record->time);

    const struct task *task = machine_apply(keeper->machine, record);

    if (record->kind == RECORD_SAMPLE)
        keep_sample(keeper, record, task);
    else if (record->kind == RECORD_EXIT && machine_has_ended(keeper->machine, sideband.task.pid))
        keep_process_ended(keeper->keep, sideband.task.pid);
}

static void read_all(struct keeper *keeper, struct source *source)
{
    struct delivery *delivery = delivery_new();

    while (!delivery->is_last) {
        source_fill(source, delivery);
        for (size_t i = 0; i < delivery->batch.count; i++)
            take_record(keeper, &delivery->batch.records[i]);
    }
    delivery_free(delivery);
}

static void *follow(void *data)
{
    struct keeper *keeper = data;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", keeper->file);
    struct header *header;
    struct source *source = source_follow(path, keeper->finished, &header, NULL);

    if (!source)
        return NULL;

    struct symbol_options options = {.build_id_dir = store_cache_folder(keeper->store),
                                     .is_for_saving = true};
    struct binaries *binaries = binaries_new(&options, header);

    keeper->machine = machine_new(binaries);
    keeper->keep = keep_new(keeper->store, keeper->has_profile);
    read_all(keeper, source);
    keep_end(keeper->keep);
    machine_free(keeper->machine);
    binaries_free(binaries);
    source_close(source);
    header_free(header);
    return NULL;
}

struct keeper *keeper_start(int fd, const struct store_options *options, bool has_profile)
{
    struct keeper *keeper = g_new0(struct keeper, 1);

    keeper->file = fd;
    keeper->has_profile = has_profile;
    keeper->finished = eventfd(0, EFD_CLOEXEC);
    keeper->store = store_new(options);
    if (keeper->finished >= 0)
        keeper->thread = worker_start("keeper", follow, keeper);
    return keeper;
}

struct store *keeper_finish(struct keeper *keeper)
{
    eventfd_write(keeper->finished, 1);
    g_clear_pointer(&keeper->thread, g_thread_join);
    return keeper->store;
}

void keeper_free(struct keeper *keeper)
{
    store_free(keeper_finish(keeper));
    table_clear(&keeper->whole_spaces, NULL);
    close(keeper->file);
    if (keeper->finished >= 0)
        close(keeper->finished);
    g_free(keeper);
}
