#include "stack/unwind.h"

#include "base/prefetch.h"
#include "stack/expression.h"

enum {
    PREFETCH_BYTES = 16 << 10,
    TRICKLE_BYTES = 8 * CACHE_LINE, /* of the next copy, fetched at each step */
    MAX_FRAME_SIZE = 1 << 20,       /* that a frame pointer is believed to span */
};

static const struct call_convention *calls_of(const struct architecture *architecture, uint64_t abi)
{
    if (abi == PERF_SAMPLE_REGS_ABI_32 && architecture->compat)
        architecture = architecture->compat;

    const struct call_convention *calls = architecture->calls;

    return calls && calls->word_size == (abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8) ? calls : NULL;
}

bool unwinder_start(struct unwinder *unwinder, const struct architecture *architecture,
                    const struct sample *sample, bool swap)
{
    const struct registers *recorded = &sample->user_registers;
    const struct call_convention *calls = calls_of(architecture, recorded->abi);
    uint64_t value;

    if (!calls)
        return false;
    /* The copy is cold, and each read of the walk depends on the one before. */
    prefetch(sample->user_stack.data, MIN(sample->user_stack.size, PREFETCH_BYTES));
    *unwinder = (struct unwinder){
        .calls = calls,
        .upcoming = (uintptr_t)sample->user_stack.data + sample->user_stack_size,
        .stack = {.bytes = sample->user_stack, .word_size = calls->word_size, .swap = swap}};
    for (unsigned i = 0; i < calls->sample_numbers.size; i++)
        if (registers_get(recorded, calls->sample_numbers.data[i], &value))
            register_put(&unwinder->registers, i, value);
    return registers_get(recorded, calls->sample_pc, &unwinder->pc) &&
           register_get(&unwinder->registers, calls->sp, &unwinder->stack.address);
}

static enum unwind_result failure(const struct unwinder *unwinder)
{
    return unwinder->stack.ran_out ? UNWIND_RAN_OUT : UNWIND_LOST;
}

static enum unwind_result arrive(struct unwinder *unwinder, uint64_t pc, bool is_return)
{
    unwinder->pc = pc & unwinder->calls->code_mask;
    unwinder->is_return = is_return;
    return unwinder->pc ? UNWIND_CALLER : UNWIND_ROOT;
}

static inline bool locate(struct unwinder *unwinder, const struct location *location, uint64_t cfa,
                          uint64_t *value)
{
    if (location->expression)
        return expression_evaluate(location->expression, &unwinder->registers, &unwinder->stack,
                                   cfa, value);
    if (location->base == BASE_CFA)
        *value = cfa;
    else if (!register_get(&unwinder->registers, location->base, value))
        return false;
    *value += location->offset;
    return true;
}

static const struct register_rule *rule_for(const struct unwind_rule *rule, unsigned number)
{
    for (unsigned i = 0; i < rule->count; i++)
        if (rule->registers[i].number == number)
            return &rule->registers[i];
    return NULL;
}

/* Where sp is a guess, fp still points to the place where the function saved its caller's. */
static bool find_cfa(struct unwinder *unwinder, const struct unwind_rule *rule, uint64_t *cfa)
{
    unsigned fp = unwinder->calls->fp;
    const struct register_rule *saved = unwinder->sp_is_guess ? rule_for(rule, fp) : NULL;

    if (saved && saved->is_saved && saved->location.base == BASE_CFA)
        return locate(unwinder, &(struct location){NULL, -(int64_t)saved->location.offset, fp}, 0,
                      cfa);
    return locate(unwinder, &rule->cfa, 0, cfa);
}

static inline bool recover(struct unwinder *unwinder, const struct register_rule *rule,
                           uint64_t cfa, uint64_t *value)
{
    if (!locate(unwinder, &rule->location, cfa, value))
        return false;
    if (!rule->is_saved)
        return true;
    /* Rules do not follow an epilogue's pops: what lies below sp is back in its register. */
    if (*value < unwinder->registers.values[unwinder->calls->sp] && !unwinder->is_return)
        return register_get(&unwinder->registers, rule->number, value);
    return stack_read(&unwinder->stack, *value, value);
}

/* Only a leaf can do without a frame, and only a signal can change stacks. */
static bool moves_up(const struct unwinder *unwinder, uint64_t cfa, uint64_t old_sp)
{
    return cfa > old_sp || (cfa == old_sp && !unwinder->is_return);
}

/* Nearly every step: all that the rule asks for lies in the copy, so one check covers it. */
static bool step_plainly(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    struct register_set *registers = &unwinder->registers;
    const struct stack_copy *stack = &unwinder->stack;
    unsigned sp = unwinder->calls->sp;
    uint64_t cfa;

    if (unwinder->sp_is_guess || stack->word_size != sizeof(uint64_t) ||
        !register_get(registers, rule->cfa.base, &cfa))
        return false;
    cfa += rule->cfa.offset;

    uint64_t first = cfa + rule->lowest - stack->address, size = stack->bytes.size;

    if (first > size || (uint64_t)rule->highest - rule->lowest + 8 > size - first ||
        !moves_up(unwinder, cfa, registers->values[sp]))
        return false;
    register_put(registers, sp, cfa);
    for (const struct register_rule *at = rule->registers; at < rule->registers + rule->count; at++)
        register_put(
            registers, at->number,
            load64(stack->bytes.data + (cfa + at->location.offset - stack->address), stack->swap));
    return true;
}

static enum unwind_result step_by_rule(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    struct register_set *registers = &unwinder->registers;
    unsigned sp = unwinder->calls->sp;
    uint64_t values[UNWIND_REGISTERS], cfa, pc, old_sp = registers->values[sp];
    uint32_t unknown = 0;

    if (rule->is_root)
        return UNWIND_ROOT;
    if (!find_cfa(unwinder, rule, &cfa))
        return failure(unwinder);
    /* Every rule speaks of the callee's registers, so none changes until all are worked out. */
    for (unsigned i = 0; i < rule->count; i++) {
        values[i] = 0;
        if (!recover(unwinder, &rule->registers[i], cfa, &values[i]))
            unknown |= UINT32_C(1) << rule->registers[i].number;
    }
    register_put(registers, sp, cfa);
    for (unsigned i = 0; i < rule->count; i++)
        register_put(registers, rule->registers[i].number, values[i]);
    registers->known &= ~unknown;
    unwinder->sp_is_guess = false;

    if (!register_get(registers, rule->return_register, &pc))
        return failure(unwinder);
    if (!rule->is_signal && !moves_up(unwinder, cfa, old_sp))
        return UNWIND_LOST;
    return arrive(unwinder, pc, !rule->is_signal);
}

static enum unwind_result step_by_frame_pointer(struct unwinder *unwinder)
{
    const struct call_convention *calls = unwinder->calls;
    struct register_set *registers = &unwinder->registers;
    uint64_t fp, caller_fp, pc, word = calls->word_size;

    if (!register_get(registers, calls->fp, &fp))
        return failure(unwinder);
    if (!fp)
        return UNWIND_ROOT;
    /* Without rules the register may hold anything: believe only what looks like a frame. */
    if (fp & (word - 1) || fp - registers->values[calls->sp] > MAX_FRAME_SIZE)
        return UNWIND_LOST;
    if (!stack_read(&unwinder->stack, fp, &caller_fp) ||
        !stack_read(&unwinder->stack, fp + word, &pc))
        return failure(unwinder);
    register_put(registers, calls->fp, caller_fp);
    register_put(registers, calls->sp, fp + 2 * word);
    unwinder->sp_is_guess = !calls->record_tops_frame;
    return arrive(unwinder, pc, true);
}

enum unwind_result unwinder_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    prefetch((const void *)unwinder->upcoming, TRICKLE_BYTES);
    unwinder->upcoming += TRICKLE_BYTES;
    unwinder->by_rule = rule;
    if (rule && rule->is_plain && step_plainly(unwinder, rule))
        return arrive(unwinder, unwinder->registers.values[rule->return_register], true);
    return rule ? step_by_rule(unwinder, rule) : step_by_frame_pointer(unwinder);
}

enum unwind_result unwinder_leave_signal(struct unwinder *unwinder,
                                         const struct signal_frame *frame)
{
    const struct call_convention *calls = unwinder->calls;
    struct bytes saved = frame->registers;
    uint64_t at = unwinder->registers.values[calls->sp] + frame->offset, value, pc = 0;

    if (unwinder->sp_is_guess)
        return step_by_frame_pointer(unwinder);
    for (size_t i = 0; i < saved.size; i++, at += calls->word_size) {
        if (!stack_read(&unwinder->stack, at, &value))
            return failure(unwinder);
        if (saved.data[i] == SAVED_PC)
            pc = value;
        else if (saved.data[i] != SAVED_OTHER)
            register_put(&unwinder->registers, saved.data[i], value);
    }
    return arrive(unwinder, pc, false);
}

size_t unwinder_find_frame(struct unwinder *unwinder, const struct sample *sample, uint64_t fp)
{
    const struct call_convention *calls = unwinder->calls;
    struct words chain = sample->callchain;
    size_t at = user_context_index(chain) + 2; /* after the context and the sample's own address */
    uint64_t frame, pc;

    if (!registers_get(&sample->user_registers, calls->sample_numbers.data[calls->fp], &frame))
        return chain.count;
    for (; at < chain.count && frame != fp; at++)
        if (!stack_read(&unwinder->stack, frame + calls->word_size, &pc) ||
            (pc & calls->code_mask) != words_at(chain, at) ||
            !stack_read(&unwinder->stack, frame, &frame))
            return chain.count;
    return at;
}

uint64_t unwind_leaf_caller(const struct call_convention *calls, const struct unwind_rule *rule,
                            const struct sample *sample)
{
    unsigned link = calls->return_column;
    uint64_t caller;

    if (!rule || rule->is_root || rule_for(rule, link) ||
        !registers_get(&sample->user_registers, calls->sample_numbers.data[link], &caller))
        return 0;
    return caller & calls->code_mask;
}
