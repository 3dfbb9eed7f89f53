/* The user part of a callchain, from a copy of the stack. */
#include "stack/walk.h"

enum {
    MAX_UNWOUND = MAX_STACK_COPY / 4 /* signal frames could lead in a circle */
};

static enum return_origin origin_of(const struct unwinder *unwinder, struct sighting *here,
                                    const struct site *callee)
{
    if (!unwinder->is_return)
        return RETURN_FROM_CALL;
    /* The vDSO calls nothing outside itself. This holds when we do not have its code. */
    if (unwinder->calls->vdso_means_signal && here->site->frame.kind == BINARY_VDSO && callee &&
        callee->frame.kind != BINARY_VDSO)
        return RETURN_FROM_SIGNAL;

    enum return_origin origin = sighting_origin(here);

    /* What a frame pointer led to may be no return address at all. */
    return origin == RETURN_PLANTED && !unwinder->by_rule ? RETURN_FROM_CALL : origin;
}

static enum unwind_result leave_trampoline(struct unwinder *unwinder, enum return_origin origin)
{
    const struct call_convention *calls = unwinder->calls;

    if (origin == RETURN_PLANTED)
        return UNWIND_ROOT;
    return unwinder_leave_signal(unwinder, origin == RETURN_FROM_SIGNAL ? &calls->signal
                                                                        : &calls->old_signal);
}

/*
 * Where the copy ends at the frame that `fp` points to, the kernel may have walked on. What it
 * found holds for as long as each function keeps a frame pointer.
 */
static enum unwind_result follow_kernel(struct walk *walk, struct unwinder *unwinder, uint64_t fp,
                                        const struct unwind_rule *rule)
{
    const struct call_convention *calls = unwinder->calls;
    struct words chain = walk->sample.callchain;

    for (size_t at = unwinder_find_frame(unwinder, &walk->sample, fp);
         at < chain.count && keeps_frame_pointer(calls, rule); at++) {
        uint64_t ip = words_at(chain, at) - 1;
        struct sighting *here = space_find(&walk->space, ip, false);

        if (!here->map)
            break;
        rule = sighting_rule(here, calls);
        add_sighting(walk, here, ip);
        if (rule && rule->is_root)
            return UNWIND_ROOT;
    }
    return UNWIND_RAN_OUT;
}

static enum unwind_result unwind(struct walk *walk, struct unwinder *unwinder)
{
    enum unwind_result result = UNWIND_CALLER;
    const struct site *callee = NULL;

    for (unsigned depth = 0; result == UNWIND_CALLER && depth < MAX_UNWOUND; depth++) {
        uint64_t ip = unwinder->pc - unwinder->is_return;
        struct sighting *here = space_find(&walk->space, ip, false);

        if (!here->map && unwinder->is_return)
            return UNWIND_LOST;

        const struct unwind_rule *rule = sighting_rule(here, unwinder->calls);
        enum return_origin origin = origin_of(unwinder, here, callee);
        bool has_signal_rule = rule && rule->is_signal;

        callee = here->site;
        /* Nothing called a trampoline: the "return address" is its first instruction. */
        if (origin != RETURN_FROM_CALL || has_signal_rule)
            add_address(walk, unwinder->pc, false);
        else
            add_sighting(walk, here, ip);

        if (origin == RETURN_FROM_CALL || has_signal_rule) {
            uint64_t fp = unwinder->registers.values[unwinder->calls->fp];

            result = unwinder_step(unwinder, rule);
            if (result == UNWIND_RAN_OUT)
                return follow_kernel(walk, unwinder, fp, rule);
        } else {
            result = leave_trampoline(unwinder, origin);
        }
    }
    return result;
}

void add_unwound(struct walk *walk, struct unwinder *unwinder)
{
    const struct sample *sample = &walk->sample;

    enter(walk, PERF_RECORD_MISC_USER);

    enum unwind_result result = unwind(walk, unwinder);

    /* A copy that is not full ended where the stack did, and a larger one would not help. */
    if (result == UNWIND_RAN_OUT && sample->user_stack.size == sample->user_stack_size)
        truncate_by(walk, TRUNCATED_BY_COPY, walk->record->type->attr.sample_stack_user);
    else if (result != UNWIND_ROOT)
        truncate_by(walk, TRUNCATED_BY_UNWINDER, 0);
}
