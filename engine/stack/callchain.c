#include "stack/callchain.h"

#include <stdatomic.h>

#include "stack/walk.h"

enum {
    DEFAULT_KERNEL_DEPTH = 127,
    DEFAULT_BRANCH_CAPACITY = 32,
};

static atomic_uint_fast64_t resolved_in_process;

void add_inlines(struct walk *walk, struct sighting *sighting, uint64_t ip)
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

void seek_function(struct walk *walk, struct sighting *sighting)
{
    struct site *site = sighting->site;

    sighting->function = walk->is_sketch ? site->frame.function : site_function(site);
    if (sighting->function)
        return;
    walk->scratch->chain.lacks_names = true;
    if (!site->is_with_namer)
        site_ask_namer(site);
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
static enum truncation cause_at_limit(const struct walk *walk)
{
    const struct callchain *chain = &walk->scratch->chain;
    const struct link *last = &chain->links[chain->count - 1];

    if (!last->map)
        return TRUNCATED_BY_UNWINDER;
    return last->frame->kind == BINARY_PYTHON ? TRUNCATED_BY_PYTHON : TRUNCATED_BY_KERNEL;
}

/* Whether the kernel could have walked on from the last address. No thread starts in JIT code. */
static bool has_further_caller(struct walk *walk)
{
    const struct callchain *chain = &walk->scratch->chain;
    const struct call_convention *calls = architecture(walk)->calls;
    struct sighting *last = space_find(&walk->space, chain->links[chain->count - 1].ip, true);
    const struct unwind_rule *rule = calls && last->map ? sighting_rule(last, calls) : NULL;

    if (rule)
        return keeps_frame_pointer(calls, rule);
    return last->site->frame.kind == BINARY_JIT && last->site->frame.symbol;
}

static void take_truncation_mark(struct walk *walk)
{
    struct words *chain = &walk->sample.callchain;
    struct cut cut;

    if (chain->count && is_truncation_mark(words_at(*chain, chain->count - 1), &cut)) {
        truncate_by(walk, cut.cause, cut.limit);
        chain->count--;
    }
}

/* Returns the first user address if the user part is left out, else 0. */
static uint64_t add_recorded(struct walk *walk, bool with_user_part)
{
    struct words chain = walk->sample.callchain;
    size_t stated_limit = walk->record->type->attr.sample_max_stack;
    size_t limit = stated_limit ?: DEFAULT_KERNEL_DEPTH;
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
        truncate_by(walk, cause_at_limit(walk), limit);
    /* The sysctl was raised, and perf does not record to what. */
    else if (!stated_limit && in_context && total > limit && has_further_caller(walk))
        truncate_by(walk, TRUNCATED_BY_KERNEL, total);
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

/* The whole. */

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
        take_truncation_mark(walk);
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

static void begin(struct walk *walk, struct frames *frames, struct stack_context *context,
                  const struct record *sample, const struct task *task)
{
    walk->scratch = scratch_empty();
    walk->context = context;
    walk->record = sample;
    walk->inlines = walk->is_sketch = false;
    walk->space = space_of(frames, task, record_cpumode(sample), sample->time);
}

static struct scratch *resolve(struct frames *frames, struct stack_context *context,
                               const struct record *sample, const struct task *task, bool inlines,
                               bool is_sketch)
{
    struct walk walk;

    begin(&walk, frames, context, sample, task);
    walk.inlines = inlines;
    walk.is_sketch = is_sketch;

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
    return &resolve(frames, context, sample, task, context->inlines, false)->chain;
}

const struct callchain *callchain_sketch(struct frames *frames, struct stack_context *context,
                                         const struct record *sample, const struct task *task)
{
    return &resolve(frames, context, sample, task, context->inlines, !context->single_thread)
                ->chain;
}

const struct stack *callchain_resolve_stack(struct frames *frames, struct stack_context *context,
                                            const struct record *sample, const struct task *task,
                                            enum stack_detail detail)
{
    bool inlines = context->inlines && detail != BY_BINARY;

    return scratch_stack(resolve(frames, context, sample, task, inlines, false), detail);
}

const struct callchain *callchain_unwind(struct frames *frames, struct stack_context *context,
                                         const struct record *sample, const struct task *task)
{
    struct walk walk;
    struct unwinder unwinder;

    begin(&walk, frames, context, sample, task);

    struct callchain *chain = &walk.scratch->chain;

    if (!sample_parse(sample, &walk.sample) || !walk.sample.user_registers.abi ||
        !unwinder_start(&unwinder, architecture(&walk), &walk.sample, sample->swap))
        return chain;
    add_unwound(&walk, &unwinder);
    if (!walk.sample.user_stack_size)
        chain->cut.cause = TRUNCATED_BY_BACKLOG;
    else if (chain->cut.cause == TRUNCATED_BY_COPY)
        chain->cut.cause = TRUNCATED_BY_BUFFER;
    return chain;
}

uint64_t callchains_resolved(void)
{
    return atomic_load(&resolved_in_process);
}

void stack_warnings(const struct stack_context *context, GPtrArray *warnings)
{
    truncation_warnings(&context->truncations, warnings);
}
