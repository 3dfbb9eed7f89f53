#include "record/family.h"

#include <sys/stat.h>

#include "base/table.h"
#include "record/layout.h"

/* Of the start of each tracepoint's payload. */
enum {
    COMMON_FLAGS_OFFSET = 2,
    COMMON_PID_OFFSET = 4,
};

enum {
    SWEEP_AFTER = 4096 /* deaths and strangers */
};

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode */

/* When each of these last happened to a tid. Records come out of order. */
struct life {
    uint64_t born, execed, died;
    bool is_stale; /* it was dead at the last sweep already */
};

struct family {
    const struct descriptors *descriptors;
    struct family_rules rules;
    struct table setups;   /* of the tracepoints, by id */
    GHashTable *lives;     /* by tid */
    GHashTable *tids;      /* by the kernel's id, as payloads have it; NULL if they are the same */
    GHashTable *strangers; /* the tids of other tasks that have been named */
    size_t litter;

    struct name_record name;
    uint64_t scratch[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static bool is_in_pid_namespace(void)
{
    struct stat status;

    return !stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE;
}

static struct life *life_of(struct family *family, uint32_t tid)
{
    struct life *life = g_hash_table_lookup(family->lives, GUINT_TO_POINTER(tid));

    if (!life)
        g_hash_table_insert(family->lives, GUINT_TO_POINTER(tid), life = g_new0(struct life, 1));
    life->is_stale = false;
    return life;
}

static bool is_dead(const struct life *life)
{
    return life->died > MAX(life->born, life->execed);
}

static bool is_member(const struct family *family, uint32_t tid, uint64_t time)
{
    const struct life *life = g_hash_table_lookup(family->lives, GUINT_TO_POINTER(tid));

    return life && time >= life->born && (!is_dead(life) || time <= life->died);
}

static bool has_subjects(const struct descriptors *descriptors)
{
    for (size_t i = 0; i < descriptors->event_count; i++)
        if (descriptors->events[i].attr.size && descriptors->events[i].subject_offset)
            return true;
    return false;
}

static void index_tracepoints(struct family *family)
{
    for (size_t event = 0; event < family->descriptors->event_count; event++) {
        struct event_setup *setup = &family->descriptors->events[event];

        if (setup->attr.type != PERF_TYPE_TRACEPOINT || setup->attr.sample_type & PERF_SAMPLE_READ)
            continue;

        g_autoptr(GArray) ids = descriptors_ids(family->descriptors, event);

        for (size_t i = 0; i < ids->len; i++)
            table_put(&family->setups, g_array_index(ids, uint64_t, i), setup);
    }
}

struct family *family_new(const struct descriptors *descriptors, struct family_rules rules)
{
    if (!has_subjects(descriptors))
        return NULL;

    struct family *family = g_new0(struct family, 1);

    family->descriptors = descriptors;
    family->rules = rules;
    family->lives = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    family->tids = is_in_pid_namespace() ? g_hash_table_new(NULL, NULL) : NULL;
    family->strangers = g_hash_table_new(NULL, NULL);
    index_tracepoints(family);
    for (size_t i = 0; i < descriptors->thread_count; i++)
        if (descriptors->tids[i])
            life_of(family, descriptors->tids[i])->born = rules.starts_at_exec ? UINT64_MAX : 0;
    return family;
}

void family_free(struct family *family)
{
    table_clear(&family->setups, NULL);
    g_hash_table_unref(family->lives);
    g_clear_pointer(&family->tids, g_hash_table_unref);
    g_hash_table_unref(family->strangers);
    g_free(family);
}

/* The words that lua/perf/record/attr.lua may put before a payload are skipped here. */
static size_t payload_offset(const struct sample_start *sample, const struct event_setup *setup)
{
    uint64_t has = setup->attr.sample_type;
    size_t words =
        __builtin_popcountll(has & (PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD));

    if (has & PERF_SAMPLE_CALLCHAIN)
        words += 1 + ((const uint64_t *)(sample + 1))[words];
    return sizeof(*sample) + words * sizeof(uint64_t) + sizeof(uint32_t);
}

static uint32_t id_at(const uint8_t *payload, size_t offset)
{
    return load32(payload + offset, false);
}

/* Only a tracepoint that fires in a thread shows both of its ids. */
static void learn_kernel_id(struct family *family, const struct sample_start *sample)
{
    const struct event_setup *setup = table_get(&family->setups, sample->id);

    if (!setup || !is_member(family, sample->tid, sample->time))
        return;

    const uint8_t *payload = (const uint8_t *)sample + payload_offset(sample, setup);

    g_hash_table_insert(family->tids, GUINT_TO_POINTER(id_at(payload, COMMON_PID_OFFSET)),
                        GUINT_TO_POINTER(sample->tid));
}

static void note_birth(struct life *life, uint64_t time)
{
    life->born = MAX(life->born, time);
}

/* The command's life begins with one, and a thread takes over its dead leader's tid with one. */
static void note_exec(struct life *life, uint64_t time)
{
    life->born = MIN(life->born, time);
    life->execed = MAX(life->execed, time);
}

static void learn_life(struct family *family, const struct perf_event_header *record)
{
    const struct fork_record *task = (const struct fork_record *)record;

    if (record->type == RECORD_FORK && family->rules.inherits) {
        note_birth(life_of(family, task->tid), task->time);
    } else if (record->type == RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        note_exec(life_of(family, trailer_of(record)->tid), trailer_of(record)->time);
    } else if (record->type == RECORD_SWITCH) {
        life_of(family, trailer_of(record)->tid); /* it may have begun just before the recording */
    } else if (record->type == RECORD_EXIT) {
        struct life *life = life_of(family, task->tid);

        life->died = MAX(life->died, task->time);
        family->litter++;
    }
}

static gboolean is_stale_life(void *tid G_GNUC_UNUSED, void *value, void *data G_GNUC_UNUSED)
{
    struct life *life = value;
    bool was_stale = life->is_stale;

    life->is_stale = is_dead(life);
    return was_stale;
}

static gboolean is_stale_id(void *kernel_id G_GNUC_UNUSED, void *tid, void *lives)
{
    return !g_hash_table_contains(lives, tid);
}

/* The dead stay for one more sweep, since samples from before their deaths may still come. */
static void sweep(struct family *family)
{
    g_hash_table_foreach_remove(family->lives, is_stale_life, NULL);
    if (family->tids)
        g_hash_table_foreach_remove(family->tids, is_stale_id, family->lives);
    g_hash_table_remove_all(family->strangers);
    family->litter = 0;
}

static void learn_ids(struct family *family, const struct perf_event_header *record)
{
    if (record->type == RECORD_SAMPLE)
        learn_kernel_id(family, (const struct sample_start *)record);
}

static void read_rings(struct family *family,
                       void (*learn)(struct family *, const struct perf_event_header *))
{
    for (size_t i = 0; i < family->descriptors->share_count; i++) {
        struct ring_span span = ring_peek(&family->descriptors->shares[i].ring);
        const struct perf_event_header *record;

        for (size_t offset = 0; offset < span.size; offset += record->size)
            learn(family, record = ring_record(&span, offset, family->scratch));
    }
}

void family_update(struct family *family)
{
    if (family->litter > SWEEP_AFTER)
        sweep(family);
    read_rings(family, learn_life);
    if (family->tids)
        read_rings(family, learn_ids);
}

static bool is_about_member(const struct family *family, uint32_t kernel_id, uint64_t time)
{
    uint32_t tid = kernel_id;

    if (family->tids)
        tid = GPOINTER_TO_UINT(g_hash_table_lookup(family->tids, GUINT_TO_POINTER(kernel_id)));
    return is_member(family, tid, time);
}

/* The task that an interrupt happened to stop has no part in it. */
static const struct perf_event_header *
without_task(struct family *family, const struct sample_start *sample, size_t payload)
{
    struct sample_start *copy = memcpy(family->scratch, sample, sample->header.size);

    copy->pid = copy->tid = 0;
    memset((uint8_t *)copy + payload + COMMON_PID_OFFSET, 0, sizeof(uint32_t));
    return &copy->header;
}

static const struct perf_event_header *name_stranger(struct family *family,
                                                     const struct sample_start *sample, int cpu)
{
    if (!sample->tid || !g_hash_table_add(family->strangers, GUINT_TO_POINTER(sample->tid)))
        return NULL;

    g_autofree char *path = g_strdup_printf("/proc/%u/comm", sample->tid);
    g_autofree char *name = NULL;

    family->litter++;
    if (!g_file_get_contents(path, &name, NULL, NULL))
        return NULL;
    family->name = (struct name_record){
        .header = {RECORD_COMM, 0, sizeof(family->name)},
        .pid = sample->pid,
        .tid = sample->tid,
        .trailer = {sample->pid, sample->tid, sample->time - 1, cpu, 0, sample->id},
    };
    g_strlcpy(family->name.name, g_strchomp(name), sizeof(family->name.name));
    return &family->name.header;
}

const struct perf_event_header *family_filter(struct family *family,
                                              const struct perf_event_header *record, int cpu,
                                              const struct perf_event_header **name)
{
    const struct sample_start *sample = (const struct sample_start *)record;
    const struct event_setup *setup =
        record->type == RECORD_SAMPLE ? table_get(&family->setups, sample->id) : NULL;

    *name = NULL;
    if (!setup || !setup->subject_offset)
        return record;

    size_t offset = payload_offset(sample, setup);
    const uint8_t *payload = (const uint8_t *)record + offset;
    bool is_about_us = is_about_member(family, id_at(payload, setup->subject_offset), sample->time);

    if (is_member(family, sample->tid, sample->time))
        return is_about_us || family->rules.keeps_its_doings ? record : NULL;
    if (!is_about_us)
        return NULL;
    if (payload[COMMON_FLAGS_OFFSET] & TRACE_IN_INTERRUPT)
        return without_task(family, sample, offset);
    *name = name_stranger(family, sample, cpu);
    return record;
}
