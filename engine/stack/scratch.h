/* The inside of the callchain cursor: room that each thread uses again for every callchain. */
#pragma once

#include "stack/callchain.h"

struct scratch {
    struct callchain chain;
    struct stack *stack; /* the links' functions */
    size_t capacity;     /* of both */
};

/* This thread's, with no links. */
struct scratch *scratch_empty(void);

void scratch_grow(struct scratch *scratch);

static inline void scratch_add(struct scratch *scratch, struct link link,
                               const struct frame *function)
{
    size_t at = scratch->chain.count++;

    if (G_UNLIKELY(at == scratch->capacity))
        scratch_grow(scratch);
    scratch->stack->frames[at] = function;
    scratch->chain.links[at] = link;
}

const struct stack *scratch_stack(struct scratch *scratch, enum stack_detail detail);
