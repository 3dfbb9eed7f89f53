/* A callchain boiled down to its frames, so that it can be compared, kept and printed. */
#pragma once

#include "base/hash.h"
#include "stack/frame.h"

struct stack {
    uint64_t hash; /* of all the rest */
    uint32_t count;
    uint32_t truncated;
    const struct frame *frames[]; /* the leaf first */
};

static inline size_t stack_size(size_t count)
{
    return sizeof(struct stack) + count * sizeof(struct frame *);
}

/* Gives it its hash. */
static inline const struct stack *stack_seal(struct stack *stack)
{
    uint64_t hash = stack->truncated;

    for (size_t i = 0; i < stack->count; i++)
        hash = hash_add(hash, (uintptr_t)stack->frames[i]);
    stack->hash = hash;
    return stack;
}

static inline bool stack_equals(const struct stack *a, const struct stack *b)
{
    return a->count == b->count && !memcmp(a, b, stack_size(a->count));
}

/* The suffix by which flame graph tools colour a kernel, JIT or inlined frame; else "". */
const char *frame_annotation(const struct frame *frame);

/* Writes the frames' labels, root first and joined by ';', and returns the end. */
char *stack_fold(const struct stack *stack, bool annotate, char *text);

/* Enough room for that. */
size_t stack_fold_room(const struct stack *stack);
