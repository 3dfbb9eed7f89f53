/*
 * Walks a recorded copy of a user stack from one frame to its caller, on any host. It knows
 * registers and rules, and nothing of maps or names.
 */
#pragma once

#include "data/sample.h"
#include "stack/registers.h"

enum unwind_result {
    UNWIND_CALLER,
    UNWIND_ROOT,
    UNWIND_RAN_OUT, /* the caller lies beyond the copy */
    UNWIND_LOST,
};

struct unwinder {
    uint64_t pc;
    bool is_return; /* pc follows a call, instead of being the next instruction to run */
    bool by_rule;   /* a rule led here, not a guess at a frame pointer */

    const struct call_convention *calls;
    struct register_set registers;
    struct stack_copy stack;
    bool sp_is_guess;
    uintptr_t upcoming; /* what follows the copy, which is usually the next sample */
};

/* Where PERF_CONTEXT_USER is in a callchain; its length if it has no user part. */
static inline size_t user_context_index(struct words chain)
{
    size_t at = 0;

    while (at < chain.count && words_at(chain, at) != (uint64_t)PERF_CONTEXT_USER)
        at++;
    return at;
}

/* Starts at the sample's user registers. False if it has none that we can use. */
bool unwinder_start(struct unwinder *unwinder, const struct architecture *architecture,
                    const struct sample *sample, bool swap);

/* Moves to the caller by a rule; without one, by the frame pointer. */
enum unwind_result unwinder_step(struct unwinder *unwinder, const struct unwind_rule *rule);

/* Moves from a signal trampoline that has no rule to the code that was interrupted. */
enum unwind_result unwinder_leave_signal(struct unwinder *unwinder,
                                         const struct signal_frame *frame);

/*
 * The index, in the callchain that the kernel collected, of the return address in the frame that fp
 * points to. Past its end unless the copy bears out the kernel's walk up to that frame.
 */
size_t unwinder_find_frame(struct unwinder *unwinder, const struct sample *sample, uint64_t fp);

/* The return address if the rule leaves it in the link register, else 0. */
uint64_t unwind_leaf_caller(const struct call_convention *calls, const struct unwind_rule *rule,
                            const struct sample *sample);
