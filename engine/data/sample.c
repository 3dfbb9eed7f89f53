#include "data/sample.h"

static uint64_t word_if(struct cursor *cursor, bool recorded)
{
    return recorded ? cursor_u64(cursor) : 0;
}

static size_t words_after_value(uint64_t format)
{
    return !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
}

/* A lone counter has its value before the times; a group has its size there. */
bool counters_parse(struct cursor *cursor, uint64_t read_format, struct counters *counters)
{
    uint64_t first = cursor_u64(cursor);

    counters->format = read_format;
    counters->time_enabled = word_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    counters->time_running = word_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    if (read_format & PERF_FORMAT_GROUP) {
        counters->rest = cursor_words(cursor, first, 1 + words_after_value(read_format));
        counters->count = first;
    } else {
        counters->rest = cursor_words(cursor, 1, words_after_value(read_format));
        counters->first_value = first;
        counters->count = 1;
    }
    return !cursor->overrun;
}

struct counter counters_at(const struct counters *counters, size_t index)
{
    size_t at = index * (1 + words_after_value(counters->format));
    struct counter counter = {.value = counters->first_value};

    if (counters->format & PERF_FORMAT_GROUP)
        counter.value = words_at(counters->rest, at++);
    if (counters->format & PERF_FORMAT_ID)
        counter.id = words_at(counters->rest, at++);
    if (counters->format & PERF_FORMAT_LOST)
        counter.lost = words_at(counters->rest, at);
    return counter;
}

static void parse_branches(struct cursor *cursor, uint64_t branch_type, struct sample *sample)
{
    uint64_t count = cursor_u64(cursor);

    word_if(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX); /* which nothing shows */
    sample->branches = cursor_words(cursor, count, 3);
    if (branch_type & BRANCH_SAMPLE_COUNTERS)
        sample->branch_counters = cursor_words(cursor, count, 1);
}

static struct registers parse_registers(struct cursor *cursor, uint64_t mask)
{
    uint64_t abi = cursor_u64(cursor);

    return (struct registers){abi, mask,
                              cursor_words(cursor, abi ? __builtin_popcountll(mask) : 0, 1)};
}

static void parse_user_stack(struct cursor *cursor, struct sample *sample)
{
    sample->user_stack_size = cursor_u64(cursor);
    if (!sample->user_stack_size)
        return;
    sample->user_stack = cursor_bytes(cursor, sample->user_stack_size);

    uint64_t filled = cursor_u64(cursor);

    sample->user_stack.size = MIN(sample->user_stack.size, filled);
}

static void parse_weight(struct cursor *cursor, bool is_struct, struct sample *sample)
{
    uint64_t word = cursor_u64(cursor);

    sample->weight = is_struct ? (uint32_t)word : word;
    sample->instruction_latency = is_struct ? word >> 32 : 0;
    sample->weight3 = is_struct ? word >> 48 : 0;
}

/* What follows the raw data: most recordings have none of it. */
static void parse_tail(struct cursor *cursor, const struct perf_event_attr *attr,
                       struct sample *sample)
{
    uint64_t parts = attr->sample_type;

    if (parts & PERF_SAMPLE_BRANCH_STACK)
        parse_branches(cursor, attr->branch_sample_type, sample);
    if (parts & PERF_SAMPLE_REGS_USER)
        sample->user_registers = parse_registers(cursor, attr->sample_regs_user);
    if (parts & PERF_SAMPLE_STACK_USER)
        parse_user_stack(cursor, sample);
    if (parts & PERF_SAMPLE_WEIGHT_TYPE)
        parse_weight(cursor, parts & PERF_SAMPLE_WEIGHT_STRUCT, sample);
    sample->data_src = word_if(cursor, parts & PERF_SAMPLE_DATA_SRC);
    sample->transaction = word_if(cursor, parts & PERF_SAMPLE_TRANSACTION);
    if (parts & PERF_SAMPLE_REGS_INTR)
        sample->interrupt_registers = parse_registers(cursor, attr->sample_regs_intr);
    sample->phys_addr = word_if(cursor, parts & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = word_if(cursor, parts & PERF_SAMPLE_CGROUP);
    sample->data_page_size = word_if(cursor, parts & PERF_SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = word_if(cursor, parts & PERF_SAMPLE_CODE_PAGE_SIZE);
    if (parts & PERF_SAMPLE_AUX)
        sample->aux = cursor_bytes(cursor, cursor_u64(cursor));
}

bool sample_parse(const struct record *record, struct sample *sample)
{
    const struct event_type *type = record->type;
    struct cursor cursor = cursor_over(record->bytes, record->size, record->swap);
    static const struct sample nothing;

    *sample = nothing;
    cursor_take(&cursor, type->fixed_size);
    if (event_type_has(type, PERF_SAMPLE_READ))
        counters_parse(&cursor, type->attr.read_format, &sample->counters);
    sample_take_usual_parts(&cursor, type, sample);
    if (event_type_has(type, SAMPLE_TAIL_PARTS))
        parse_tail(&cursor, &type->attr, sample);
    return !cursor.overrun;
}

bool sample_parses(struct record record)
{
    struct sample unused;

    return sample_parse(&record, &unused);
}

size_t sample_counters_size(const struct record *record)
{
    struct cursor cursor = cursor_over(record->bytes, record->size, record->swap);
    const uint8_t *start = record->bytes + record->type->fixed_size;
    struct counters unused;

    cursor_take(&cursor, record->type->fixed_size);
    counters_parse(&cursor, record->type->attr.read_format, &unused);
    return cursor.at - start;
}

/* A big-endian compiler allots bit fields from the top of the word. */
static unsigned bit_field(uint64_t word, bool from_top, unsigned position, unsigned width)
{
    return word >> (from_top ? 64 - position - width : position) & ((1U << width) - 1);
}

struct branch sample_branch(const struct sample *sample, size_t index)
{
    uint64_t flags = words_at(sample->branches, 3 * index + 2);
    bool from_top = sample->branches.swap != (G_BYTE_ORDER == G_BIG_ENDIAN);

    return (struct branch){
        .from = words_at(sample->branches, 3 * index),
        .to = words_at(sample->branches, 3 * index + 1),
        .mispredicted = bit_field(flags, from_top, 0, 1),
        .predicted = bit_field(flags, from_top, 1, 1),
        .in_transaction = bit_field(flags, from_top, 2, 1),
        .aborted = bit_field(flags, from_top, 3, 1),
        .cycles = bit_field(flags, from_top, 4, 16),
        .type = bit_field(flags, from_top, 20, 4),
        .new_type = bit_field(flags, from_top, 26, 4),
    };
}
