#include "record/stack_sample.h"

#include "stack/unwind.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_RECORD_SIZE = UINT16_MAX / WORD * WORD,
};

/* Where the parts of a sample begin, in the order in which they come. */
struct parts {
    struct sample sample;
    const uint8_t *chain, *user_part, *after_chain, *registers, *stack, *after_stack, *end;
};

static void find_parts(const struct record *record, struct parts *parts)
{
    const struct sample *sample = &parts->sample;

    sample_parse(record, &parts->sample);

    struct words chain = sample->callchain, registers = sample->user_registers.values;
    uint64_t room = sample->user_stack_size;

    parts->chain = chain.data - WORD;
    parts->user_part = chain.data + user_context_index(chain) * WORD;
    parts->after_chain = chain.data + (size_t)chain.count * WORD;
    parts->registers = registers.data - WORD;
    parts->stack = registers.data + (size_t)registers.count * WORD;
    parts->after_stack = parts->stack + WORD + (room ? room + WORD : 0);
    parts->end = record->bytes + record->size;
}

static uint8_t *put_word(uint8_t *at, uint64_t word)
{
    return mempcpy(at, &word, WORD);
}

static uint8_t *put_range(uint8_t *at, const uint8_t *start, const uint8_t *end)
{
    return mempcpy(at, start, end - start);
}

static size_t set_size(uint8_t *record, const uint8_t *end)
{
    uint16_t size = end - record;

    memcpy(record + offsetof(struct perf_event_header, size), &size, sizeof(size));
    return size;
}

size_t stack_sample_shrink(const struct record *record, bool keeps_stack, uint8_t *to)
{
    struct parts parts;

    find_parts(record, &parts);

    /* A copy that was not full must not become so: that tells that the stack was deeper. */
    struct bytes filled = parts.sample.user_stack;
    size_t room = MIN(parts.sample.user_stack_size, filled.size / WORD * WORD + WORD);
    uint8_t *at = put_word(put_range(to, record->bytes, parts.stack), keeps_stack ? room : 0);

    if (keeps_stack && room)
        at = put_word((uint8_t *)memcpy(at, filled.data, filled.size) + room, filled.size);
    return set_size(to, put_range(at, parts.after_stack, parts.end));
}

/* Readers look a caller up one byte before its address, as they do a return address. */
static uint8_t *put_user_part(uint8_t *at, const struct callchain *user, size_t most_words)
{
    size_t count = MIN(user->count, most_words - 2); /* the context, and a mark */

    at = put_word(at, PERF_CONTEXT_USER);
    for (size_t i = 0; i < count; i++)
        at = put_word(at, user->links[i].ip + (i > 0));
    if (count < user->count)
        return put_word(at, truncation_mark((struct cut){TRUNCATED_BY_RECORD, count}));
    return user->truncated ? put_word(at, truncation_mark(user->cut)) : at;
}

void stack_sample_rewrite(const struct record *record, const struct callchain *user,
                          GByteArray *out)
{
    struct parts parts;
    size_t start = out->len;

    find_parts(record, &parts);

    /* What is left out is two words at least. */
    size_t kept = record->size - (parts.after_stack - parts.registers);
    size_t most_words = MIN(user->count + 2, (MAX_RECORD_SIZE - kept) / WORD);
    uint8_t *to = g_byte_array_set_size(out, start + kept + most_words * WORD)->data + start;
    uint8_t *chain = to + (parts.chain - record->bytes);
    uint8_t *at = put_range(to, record->bytes, user->count ? parts.user_part : parts.after_chain);

    if (user->count)
        at = put_user_part(at, user, most_words);
    put_word(chain, (at - chain) / WORD - 1);
    at = put_range(at, parts.after_chain, parts.registers);
    at = put_range(at, parts.after_stack, parts.end);
    g_byte_array_set_size(out, start + set_size(to, at));
}
