/* What the unwinder knows of a stopped thread: some registers, and a copy of its stack. */
#pragma once

#include "symbols/unwind_rules.h"

struct register_set {
    uint64_t values[UNWIND_REGISTERS]; /* by DWARF number */
    uint32_t known;                    /* one bit for each */
};

struct stack_copy {
    struct bytes bytes;
    uint64_t address; /* of the first byte */
    uint8_t word_size;
    bool swap;
    bool ran_out; /* something beyond its end was asked for */
};

static inline bool register_get(const struct register_set *set, uint64_t number, uint64_t *value)
{
    if (number >= UNWIND_REGISTERS || !(set->known >> number & 1))
        return false;
    *value = set->values[number];
    return true;
}

static inline void register_put(struct register_set *set, unsigned number, uint64_t value)
{
    set->values[number] = value;
    set->known |= UINT32_C(1) << number;
}

/* NULL unless they were all copied. */
static inline const uint8_t *stack_bytes(struct stack_copy *stack, uint64_t address, size_t size)
{
    uint64_t offset = address - stack->address;

    if (offset <= stack->bytes.size && size <= stack->bytes.size - offset)
        return stack->bytes.data + offset;
    stack->ran_out |= address >= stack->address;
    return NULL;
}

static inline bool stack_read(struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    const uint8_t *bytes = stack_bytes(stack, address, stack->word_size);

    if (bytes)
        *word = load_sized(bytes, stack->word_size, stack->swap);
    return bytes != NULL;
}
