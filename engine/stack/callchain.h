/* A sample's callchain, from what it recorded: addresses, LBR entries or a copy of the stack. */
#pragma once

#include "arch/architecture.h"
#include "data/sample.h"
#include "stack/stack.h"
#include "stack/truncation.h"

/* What a session asks of its callchains, and what it learns from them. */
struct stack_context {
    const struct header *header;
    unsigned max_depth; /* 0: no limit of ours */
    bool inlines;
    bool single_thread;

    /* The rest starts as zeros. */
    struct truncations truncations;
    const struct architecture *architecture; /* these two from the header, once needed */
    unsigned branch_capacity;
};

struct link {
    const struct frame *frame;
    const struct map *map; /* or NULL */
    uint64_t ip;           /* as recorded; of an unwound caller, inside its call, as perf has it */
};

/* The cursor: this thread's scratch space, valid until its next callchain_resolve(). */
struct callchain {
    struct link *links; /* the leaf first */
    size_t count;
    bool truncated;
    struct cut cut;   /* why, unless it was for max_depth */
    bool is_ip_only;  /* the sample had no stack, or an empty one */
    bool lacks_names; /* only a sketch may */
    uint64_t serial;  /* changes whenever the cursor is used */
};

/*
 * A sample that recorded no callchain has the links of its ip. With context->inlines an address
 * gives a link for each function that was inlined there, and then one for the function around them.
 */
const struct callchain *callchain_resolve(struct frames *frames, struct stack_context *context,
                                          const struct record *sample, const struct task *task);

/* The same for sketch.h, without waiting for names that are slow to get. */
const struct callchain *callchain_sketch(struct frames *frames, struct stack_context *context,
                                         const struct record *sample, const struct task *task);

/*
 * The user part alone, without inlines, of a sample that is being recorded with a copy of its
 * stack. It is empty if there is nothing that we can unwind.
 */
const struct callchain *callchain_unwind(struct frames *frames, struct stack_context *context,
                                         const struct record *sample, const struct task *task);

enum stack_detail {
    BY_ADDRESS,
    BY_FUNCTION,
    BY_BINARY, /* a frame for each run of named, or of nameless, code in one binary; no inlines */
};

/* The same as frames alone. It lies in the cursor too. */
const struct stack *callchain_resolve_stack(struct frames *frames, struct stack_context *context,
                                            const struct record *sample, const struct task *task,
                                            enum stack_detail detail);

void stack_warnings(const struct stack_context *context, GPtrArray *warnings);

/* How many callchains this process has resolved: the proof that resolving is lazy. */
uint64_t callchains_resolved(void);
