#include "stack/callchain.h"

#include <stdatomic.h>

#include "stack/scratch.h"
#include "stack/site.h"
#include "stack/unwind.h"

enum {
    DEFAULT_KERNEL_DEPTH = 127,
    DEFAULT_BRANCH_CAPACITY = 32,
    MAX_UNWOUND = MAX_STACK_COPY / 8, /* signal frames could lead in a circle */
};

/* One callchain in the making. */
struct walk {
    struct scratch *scratch;
    struct stack_context *context;
    const struct record *record;
    bool inlines;
    struct sample sample;
    struct space space;
};

static atomic_uint_fast64_t resolved_in_process;

static void add_inlines(struct walk *walk, struct sighting *sighting, uint64_t ip)
{
    struct site *site = sighting->site;

    if (!site->has_inlines)
        site_load_inlines(site);
    sighting->lacks_inlines = !site->inline_count;
    for (unsigned i = 0; i < site->inline_count; i++) {
        const struct frame *frame = &site->inlines[i].frame;

        scratch_add(walk->scratch, (struct link){frame, sighting->map, ip}, frame->function);
    }
}

static inline void add_sighting(struct walk *walk, struct sighting *sighting, uint64_t ip)
{
    if (walk->inlines && !sighting->lacks_inlines)
        add_inlines(walk, sighting, ip);
    scratch_add(walk->scratch, (struct link){&sighting->site->frame, sighting->map, ip},
                sighting->function);
}

static inline struct sighting *add_address(struct walk *walk, uint64_t ip, bool is_return)
{
    struct sighting *sighting = space_find(&walk->space, ip, is_return);

    add_sighting(walk, sighting, ip);
    return sighting;
}

static void enter(struct walk *walk, unsigned cpumode)
{
    walk->space = space_of(walk->space.frames, walk->space.task, cpumode, walk->record->time);
}

static void truncate_by(struct walk *walk, enum truncation cause, uint64_t limit)
{
    if (walk->scratch->chain.truncated)
        return;
    walk->scratch->chain.truncated = true;
    walk->context->truncations.counts[cause]++;
    walk->context->truncations.limits[cause] = limit;
}

static const struct architecture *architecture(struct walk *walk)
{
    struct stack_context *context = walk->context;

    if (!context->architecture)
        context->architecture = architecture_of(header_machine(context->header));
    return context->architecture;
}

/* The addresses that the kernel collected. */

static bool is_marker(uint64_t entry)
{
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static unsigned cpumode_of(uint64_t marker)
{
    switch (marker) {
    case PERF_CONTEXT_KERNEL:
        return PERF_RECORD_MISC_KERNEL;
    case PERF_CONTEXT_USER:
    case CONTEXT_USER_DEFERRED:
        return PERF_RECORD_MISC_USER;
    case PERF_CONTEXT_HV:
        return PERF_RECORD_MISC_HYPERVISOR;
    case PERF_CONTEXT_GUEST_KERNEL:
        return PERF_RECORD_MISC_GUEST_KERNEL;
    case PERF_CONTEXT_GUEST_USER:
        return PERF_RECORD_MISC_GUEST_USER;
    default:
        return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    }
}

/* A function that has not saved its link register is missing its caller in the chain. */
static void add_leaf_caller(struct walk *walk, struct sighting *leaf, size_t next)
{
    const struct call_convention *calls = architecture(walk)->calls;
    struct words chain = walk->sample.callchain;

    if (walk->space.cpumode != PERF_RECORD_MISC_USER || !calls || !calls->has_link_register)
        return;

    uint64_t caller = unwind_leaf_caller(calls, sighting_rule(leaf, calls), &walk->sample);

    if (caller && (next == chain.count || words_at(chain, next) != caller))
        add_address(walk, caller, true);
}

/* Adds the addresses from index `at` up to the next marker, and returns its index. */
static size_t add_context(struct walk *walk, size_t at)
{
    struct words chain = walk->sample.callchain;

    /* The look-ups are independent, so their cache misses can overlap. */
    for (size_t i = at + 1; i < chain.count; i++)
        __builtin_prefetch(
            &walk->space.frames->recent[space_slot(&walk->space, words_at(chain, i), true)]);

    struct sighting *callee = add_address(walk, words_at(chain, at++), false);
    bool in_kernel = walk->space.cpumode == PERF_RECORD_MISC_KERNEL;

    if (!in_kernel && walk->sample.user_registers.values.count)
        add_leaf_caller(walk, callee, at);
    for (uint64_t ip; at < chain.count && !is_marker(ip = words_at(chain, at)); at++)
        callee = add_address(walk, ip, !(in_kernel && callee->is_trap));
    return at;
}

/* Without frame pointers the kernel can walk in a circle, which no limit would cure. */
static bool went_astray(const struct walk *walk)
{
    const struct callchain *chain = &walk->scratch->chain;

    return !chain->links[chain->count - 1].map;
}

/* Returns the first user address if the user part is left out, else 0. */
static uint64_t add_recorded(struct walk *walk, bool with_user_part)
{
    struct words chain = walk->sample.callchain;
    size_t limit = walk->record->type->attr.sample_max_stack ?: DEFAULT_KERNEL_DEPTH;
    size_t total = 0, in_context = 0;

    for (size_t at = 0; at < chain.count;) {
        uint64_t entry = words_at(chain, at);

        if (entry == CONTEXT_USER_DEFERRED && at + 2 == chain.count) {
            /* Only the cookie is here: the user part never came. */
            truncate_by(walk, TRUNCATED_BY_UNWINDER, 0);
            break;
        } else if (is_marker(entry)) {
            enter(walk, cpumode_of(entry));
            at++;
        } else if (!with_user_part && walk->space.cpumode == PERF_RECORD_MISC_USER) {
            return entry;
        } else {
            in_context = add_context(walk, at) - at;
            total += in_context;
            at += in_context;
        }
    }
    /* A deferred user part had the whole limit to itself. */
    if (total == limit || in_context == limit)
        truncate_by(walk, went_astray(walk) ? TRUNCATED_BY_UNWINDER : TRUNCATED_BY_KERNEL, limit);
    return 0;
}

/* The calls that the processor's last branch records hold. */

static unsigned branch_capacity(const struct header *header)
{
    struct bytes section = header->features[FEATURE_CPU_PMU_CAPS];
    struct cursor cursor = cursor_over(section.data, section.size, header->swap);

    for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--) {
        const char *name = feature_string(&cursor), *value = feature_string(&cursor);

        if (!strcmp(name, "branches"))
            return g_ascii_strtoull(value, NULL, 10);
    }
    return 0;
}

static bool has_call_branches(const struct walk *walk)
{
    return sample_branch_count(&walk->sample) &&
           walk->record->type->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void add_branches(struct walk *walk, uint64_t user_ip)
{
    struct stack_context *context = walk->context;
    size_t count = sample_branch_count(&walk->sample);

    /* The records stopped at the sample's own ip. With a precise event the chain's is later. */
    if (record_cpumode(walk->record) == PERF_RECORD_MISC_USER)
        user_ip = sample_ip(walk->record) ?: user_ip;
    enter(walk, PERF_RECORD_MISC_USER);
    add_address(walk, user_ip ?: sample_branch(&walk->sample, 0).to, false);
    for (size_t i = 0; i < count; i++)
        add_address(walk, sample_branch(&walk->sample, i).from, false);

    if (!context->branch_capacity)
        context->branch_capacity = branch_capacity(context->header) ?: DEFAULT_BRANCH_CAPACITY;
    if (count >= context->branch_capacity)
        truncate_by(walk, TRUNCATED_BY_HARDWARE, count);
}

/* The copy of the user stack. */

static enum return_origin origin_of(const struct unwinder *unwinder, const struct sighting *here,
                                    const struct site *callee)
{
    if (!unwinder->is_return)
        return RETURN_FROM_CALL;
    /* The vDSO calls nothing outside itself. This holds when we do not have its code. */
    if (unwinder->calls->signal.is_in_vdso && here->site->frame.kind == BINARY_VDSO &&
        callee->frame.kind != BINARY_VDSO)
        return RETURN_FROM_SIGNAL;
    /* What a frame pointer led to may be no return address at all. */
    return here->origin == RETURN_PLANTED && !unwinder->by_rule ? RETURN_FROM_CALL : here->origin;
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

        if (origin == RETURN_FROM_CALL || has_signal_rule)
            result = unwinder_step(unwinder, rule);
        else
            result = origin == RETURN_FROM_SIGNAL ? unwinder_leave_signal(unwinder) : UNWIND_ROOT;
    }
    return result;
}

static void add_unwound(struct walk *walk, struct unwinder *unwinder)
{
    const struct sample *sample = &walk->sample;

    enter(walk, PERF_RECORD_MISC_USER);

    enum unwind_result result = unwind(walk, unwinder);

    /* A copy that is not full ended where the stack did, and a larger one would not help. */
    if (result == UNWIND_RAN_OUT && sample->user_stack.size == sample->user_stack_size)
        truncate_by(walk, TRUNCATED_BY_COPY, sample->user_stack_size);
    else if (result != UNWIND_ROOT)
        truncate_by(walk, TRUNCATED_BY_UNWINDER, 0);
}

static void add_stack(struct walk *walk)
{
    const struct record *record = walk->record;
    bool has_copy = event_type_has(record->type, PERF_SAMPLE_STACK_USER) &&
                    walk->sample.user_registers.abi && !record_is_guest(record);
    struct unwinder unwinder;

    if (has_call_branches(walk)) {
        add_branches(walk, add_recorded(walk, false));
    } else if (has_copy &&
               unwinder_start(&unwinder, architecture(walk), &walk->sample, record->swap)) {
        add_recorded(walk, false);
        add_unwound(walk, &unwinder);
    } else {
        add_recorded(walk, true);
        if (has_copy && record->type->attr.exclude_callchain_user)
            truncate_by(walk, TRUNCATED_BY_UNWINDER, 0);
    }
}

/* The limit counts addresses, as perf's does, however many functions were inlined at each. */
static void limit_depth(struct callchain *chain, unsigned depth)
{
    size_t count = 0;

    while (count < chain->count && depth)
        depth -= !chain->links[count++].frame->inlined;
    chain->truncated |= count < chain->count;
    chain->count = count;
}

static struct scratch *resolve(struct frames *frames, struct stack_context *context,
                               const struct record *sample, const struct task *task, bool inlines)
{
    struct walk walk;

    walk.scratch = scratch_empty();
    walk.context = context;
    walk.record = sample;
    walk.inlines = inlines;
    walk.space = space_of(frames, task, record_cpumode(sample), sample->time);

    struct callchain *chain = &walk.scratch->chain;

    if (sample_parse(sample, &walk.sample))
        add_stack(&walk);
    chain->is_ip_only = !chain->count;
    if (chain->is_ip_only && event_type_has(sample->type, PERF_SAMPLE_IP)) {
        enter(&walk, record_cpumode(sample));
        add_address(&walk, sample_ip(sample), false);
    }
    if (context->max_depth)
        limit_depth(chain, context->max_depth);
    context->truncations.stacks++;
    atomic_fetch_add_explicit(&resolved_in_process, 1, memory_order_relaxed);
    return walk.scratch;
}

const struct callchain *callchain_resolve(struct frames *frames, struct stack_context *context,
                                          const struct record *sample, const struct task *task)
{
    return &resolve(frames, context, sample, task, context->inlines)->chain;
}

const struct stack *callchain_resolve_stack(struct frames *frames, struct stack_context *context,
                                            const struct record *sample, const struct task *task,
                                            enum stack_detail detail)
{
    bool inlines = context->inlines && detail != BY_BINARY;

    return scratch_stack(resolve(frames, context, sample, task, inlines), detail);
}

uint64_t callchains_resolved(void)
{
    return atomic_load(&resolved_in_process);
}

void stack_warnings(const struct stack_context *context, GPtrArray *warnings)
{
    truncation_warnings(&context->truncations, warnings);
}
