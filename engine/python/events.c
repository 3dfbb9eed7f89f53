#include "python/events.h"

#include <sys/mman.h>
#include <time.h>

#include "record/layout.h"

const struct event_format event_formats[EVENT_COUNT] = {
    [EVENT_PROCESS] = {"process", {"minor", "free_threaded", "is_python"}, "problem"},
    [EVENT_THREAD] = {"thread", .text = "name"},
    [EVENT_STACK] = {"stack", .has_stack = true},
    [EVENT_GIL_BEGIN] = {"gil_begin", {"gil", "interval_ns", "sampled"}},
    [EVENT_GIL_END] = {"gil_end", {"gil", "exited"}},
    [EVENT_GIL_LOST] = {"gil_lost", {"gil"}},
    [EVENT_GIL_WAIT] = {"gil_wait", {"gil", "yielded_ns"}},
    [EVENT_GIL_WAIT_END] = {"gil_wait_end", {"gil", "hold_ns"}},
    [EVENT_GIL_TAKE] = {"gil_take", {"gil", "yielded_ns"}},
    [EVENT_GIL_DROP] = {"gil_drop", {"gil"}},
    [EVENT_GIL_BRIEF] = {"gil_brief",
                         {"gil", "span_ns", "holds", "hold_ns", "longest_hold_ns", "contended_ns",
                          "blocking_ns", "waits", "wait_ns", "longest_wait_ns", "handover_ns"}},
    [EVENT_GIL_HOLDER] = {"gil_holder",
                          {"advanced", "collecting", "asleep", "running_ns", "queued_ns"},
                          .has_stack = true},
    [EVENT_GIL_WAITER] = {"gil_waiter", .has_stack = true},
    [EVENT_PARKED] = {"parked", .has_stack = true},
};

#define OTHER_FUNCTIONS "(other functions)"

enum {
    NS_A_BYTE = 666, /* the allowance: 1.5 MB a second */

    /* Past this debt, the shortest interval that is written doubles with each step. */
    FREE_DEBT = 128 << 10,
    DEBT_STEP = 16 << 10,
    FIRST_THRESHOLD_NS = 1000,
    MAX_DOUBLINGS = 14, /* to 16 ms, so that every stall is written */

    OVERDRAWN_DEBT = 4 << 20,

    MAX_FUNCTIONS = 1 << 18,
    UNKNOWN_CPU = -1,
};

void events_init(struct events *events)
{
    *events = (struct events){
        .records = g_byte_array_new(),
        .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .now = monotonic_ns(),
    };
}

void events_clear(struct events *events)
{
    g_clear_pointer(&events->records, g_byte_array_unref);
    g_clear_pointer(&events->functions, g_hash_table_unref);
}

uint64_t events_advance(struct events *events)
{
    uint64_t now = monotonic_ns();

    events->debt -= MIN(events->debt, now / NS_A_BYTE - events->now / NS_A_BYTE);
    return events->now = now;
}

static uint64_t debt_steps(const struct events *events)
{
    return (events->debt - MIN(events->debt, FREE_DEBT)) / DEBT_STEP;
}

uint64_t events_shortest_interval(const struct events *events)
{
    uint64_t steps = debt_steps(events);

    return steps ? (uint64_t)FIRST_THRESHOLD_NS << MIN(steps, MAX_DOUBLINGS) : 0;
}

unsigned events_slowdown(const struct events *events)
{
    return MAX(debt_steps(events), MAX_DOUBLINGS) - MAX_DOUBLINGS + 1;
}

bool events_are_overdrawn(const struct events *events)
{
    return events->debt > OVERDRAWN_DEBT;
}

/* Records */

static void put(struct events *events, const void *data, size_t size)
{
    g_byte_array_append(events->records, data, size);
}

static void put_word(struct events *events, uint64_t word)
{
    put(events, &word, sizeof(word));
}

static void put_ids(struct events *events, int32_t first, int32_t second)
{
    put(events, (int32_t[]){first, second}, sizeof(uint64_t));
}

static void pad(struct events *events)
{
    put(events, &(uint64_t){0}, -events->records->len % sizeof(uint64_t));
}

static void put_text(struct events *events, const char *text)
{
    put(events, text, strlen(text) + 1);
    pad(events);
}

static uint64_t time_of(const struct events *events, struct moment moment)
{
    return MAX(moment.time, events->complete_until) + events->clock_offset;
}

/* Returns where the record starts. */
static size_t begin_record(struct events *events, unsigned kind, unsigned misc)
{
    put(events, &(struct perf_event_header){kind, misc, 0}, RECORD_HEADER_SIZE);
    return events->records->len - RECORD_HEADER_SIZE;
}

static void end_record(struct events *events, size_t start)
{
    struct perf_event_header *header = (struct perf_event_header *)(events->records->data + start);

    header->size = events->records->len - start;
    events->debt += header->size;
}

static void end_with_trailer(struct events *events, size_t start, struct moment moment)
{
    struct trailer trailer = {moment.pid,  moment.tid, time_of(events, moment),
                              UNKNOWN_CPU, 0,          events->first_id};

    put(events, &trailer, sizeof(trailer));
    end_record(events, start);
}

/* Samples */

static size_t begin_sample(struct events *events, enum event_kind kind, struct moment moment,
                           uint64_t ip)
{
    size_t start = begin_record(events, RECORD_SAMPLE, PERF_RECORD_MISC_USER);

    put_word(events, FIRST_SAMPLE_ID + kind);
    put_word(events, ip);
    put_ids(events, moment.pid, moment.tid);
    put_word(events, time_of(events, moment));
    put_ids(events, UNKNOWN_CPU, 0);
    return start;
}

static void put_payload(struct events *events, enum event_kind kind, struct moment moment,
                        const int64_t *numbers, const char *text)
{
    const struct event_format *format = &event_formats[kind];
    size_t start = events->records->len + sizeof(uint32_t);
    struct {
        uint32_t size;
        uint16_t type;
        uint8_t flags, preempt_count;
        int32_t tid;
    } common = {.type = FIRST_TRACEPOINT_ID + kind, .tid = moment.tid};

    put(events, &common, sizeof(common));
    for (size_t i = 0; format->numbers[i]; i++)
        put_word(events, numbers[i]);
    if (text) {
        uint32_t size = strlen(text) + 1;
        uint32_t location = size << 16 | (events->records->len + sizeof(location) - start);

        put(events, &location, sizeof(location));
        put(events, text, size);
    }
    pad(events);
    common.size = events->records->len - start;
    memcpy(events->records->data + start - sizeof(common.size), &common.size, sizeof(common.size));
}

void events_add(struct events *events, enum event_kind kind, struct moment moment,
                const int64_t *numbers, const char *text)
{
    size_t start = begin_sample(events, kind, moment, 0);

    put_payload(events, kind, moment, numbers, text);
    end_record(events, start);
}

/* perf looks for what a KSYMBOL record has named among the kernel's addresses. */
static void put_callchain(struct events *events, const struct python_stack *stack)
{
    bool has_native = stack->native_ip;
    size_t count = MIN(stack->count, (size_t)MAX_FRAMES - has_native);

    put_word(events, 2 * has_native + (count ? 1 + count : 0));
    if (has_native) {
        put_word(events, PERF_CONTEXT_USER);
        put_word(events, stack->native_ip);
    }
    if (count) {
        put_word(events, PERF_CONTEXT_KERNEL);
        put(events, stack->frames, count * sizeof(*stack->frames));
    }
}

void events_add_stack(struct events *events, enum event_kind kind, struct moment moment,
                      const int64_t *numbers, const struct python_stack *stack, uint64_t period)
{
    uint64_t ip = stack->native_ip ?: stack->count ? stack->frames[0] : 0;
    size_t start = begin_sample(events, kind, moment, ip);

    put_word(events, period);
    put_callchain(events, stack);
    put_payload(events, kind, moment, numbers, NULL);
    end_record(events, start);
}

/* The other records */

static void add_function(struct events *events, uint64_t address, const char *name)
{
    size_t start = begin_record(events, RECORD_KSYMBOL, 0);
    struct {
        uint32_t size;
        uint16_t type, flags;
    } symbol = {PYTHON_CODE_SIZE, KSYMBOL_PYTHON, 0};

    put_word(events, address);
    put(events, &symbol, sizeof(symbol));
    put_text(events, name);
    end_with_trailer(events, start, (struct moment){-1, -1, events->now});
}

uint64_t events_function(struct events *events, const char *name, const char *file)
{
    g_autofree char *plain_name = g_strdelimit(g_strdup(name), ":", '.');
    g_autofree char *full = g_strconcat(PYTHON_NAME_PREFIX, plain_name, ":", file, NULL);
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(events->functions, full));
    size_t count = g_hash_table_size(events->functions);

    if (address)
        return address;
    if (count >= MAX_FUNCTIONS && !(g_str_equal(name, OTHER_FUNCTIONS) && !*file))
        return events_function(events, OTHER_FUNCTIONS, "");
    address = PYTHON_CODE_START + count * PYTHON_CODE_SIZE;
    add_function(events, address, full);
    g_hash_table_insert(events->functions, g_steal_pointer(&full), GSIZE_TO_POINTER(address));
    return address;
}

void events_add_comm(struct events *events, struct moment moment, const char *comm, bool is_exec)
{
    if (!events->describes_tasks)
        return;

    size_t start = begin_record(events, RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

    put_ids(events, moment.pid, moment.tid);
    put_text(events, comm);
    end_with_trailer(events, start, moment);
}

void events_add_mapping(struct events *events, struct moment moment, const struct mapping *map)
{
    size_t start = begin_record(events, RECORD_MMAP2, PERF_RECORD_MISC_USER);

    put_ids(events, moment.pid, moment.tid);
    put(events, (uint64_t[]){map->start, map->end - map->start, map->offset}, 3 * sizeof(uint64_t));
    put_ids(events, map->major, map->minor);
    put_word(events, map->inode);
    put_word(events, 0); /* the inode's generation */
    put_ids(events, PROT_READ | PROT_EXEC, MAP_PRIVATE);
    put_text(events, *map->path ? map->path : "//anon");
    end_with_trailer(events, start, moment);
}

void events_add_exit(struct events *events, struct moment moment)
{
    if (!events->describes_tasks)
        return;

    size_t start = begin_record(events, RECORD_EXIT, 0);

    put_ids(events, moment.pid, moment.pid);
    put_ids(events, moment.tid, moment.tid);
    put_word(events, time_of(events, moment));
    end_with_trailer(events, start, moment);
}

void events_complete(struct events *events, uint64_t until, GByteArray *ready)
{
    GByteArray *records = events->records;
    size_t kept = 0;

    for (size_t offset = 0, size; offset < records->len; offset += size) {
        const struct perf_event_header *record = (const void *)(records->data + offset);
        uint64_t time = record->type == RECORD_SAMPLE ? ((const struct sample_start *)record)->time
                                                      : trailer_of(record)->time;

        size = record->size;
        if (time - events->clock_offset <= until) {
            g_byte_array_append(ready, (const uint8_t *)record, size);
        } else {
            memmove(records->data + kept, record, size);
            kept += size;
        }
    }
    g_byte_array_set_size(records, kept);
    events->complete_until = until;
}
