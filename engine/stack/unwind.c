#include "stack/unwind.h"

#include "base/prefetch.h"
#include "stack/expression.h"

enum {
    PREFETCH_BYTES = 2048,
    ARM64_PC = 32,
    /* In the kernel's rt_sigframe: a siginfo, the ucontext's head, and the fault address. */
    ARM64_SIGNAL_REGISTERS = 128 + 176 + 8,
};

struct architecture {
    unsigned sp, fp;
    unsigned count;
    const uint8_t *perf_numbers; /* by DWARF number; NULL if they are the same */
    unsigned perf_pc;
    uint64_t code_mask;     /* the bits above it hold a pointer's signature */
    bool record_tops_frame; /* the caller's sp is just above the saved fp and return address */
};

static const struct architecture x86_64 = {
    .sp = X86_64_SP,
    .fp = X86_64_FP,
    .count = X86_64_PC + 1,
    .perf_numbers = (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .perf_pc = 8,
    .code_mask = UINT64_MAX,
    .record_tops_frame = true,
};

static const struct architecture arm64 = {
    .sp = ARM64_SP,
    .fp = ARM64_FP,
    .count = ARM64_SP + 1,
    .perf_pc = ARM64_PC,
    .code_mask = (UINT64_C(1) << 48) - 1,
};

bool unwinder_start(struct unwinder *unwinder, unsigned machine, const struct sample *sample,
                    bool swap)
{
    const struct architecture *architecture = machine == EM_X86_64    ? &x86_64
                                              : machine == EM_AARCH64 ? &arm64
                                                                      : NULL;
    const struct registers *recorded = &sample->user_registers;
    uint64_t value;

    if (!architecture || recorded->abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    /* The copy is cold, and each read of the walk depends on the one before. */
    prefetch(sample->user_stack.data, MIN(sample->user_stack.size, PREFETCH_BYTES));
    *unwinder = (struct unwinder){.architecture = architecture,
                                  .stack = {.bytes = sample->user_stack, .swap = swap}};
    for (unsigned i = 0; i < architecture->count; i++)
        if (registers_get(recorded, architecture->perf_numbers ? architecture->perf_numbers[i] : i,
                          &value))
            register_put(&unwinder->registers, i, value);
    return registers_get(recorded, architecture->perf_pc, &unwinder->pc) &&
           register_get(&unwinder->registers, architecture->sp, &unwinder->stack.address);
}

static enum unwind_result failure(const struct unwinder *unwinder)
{
    return unwinder->stack.ran_out ? UNWIND_RAN_OUT : UNWIND_LOST;
}

static enum unwind_result arrive(struct unwinder *unwinder, uint64_t pc, bool is_return)
{
    unwinder->pc = pc & unwinder->architecture->code_mask;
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
    unsigned fp = unwinder->architecture->fp;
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
    if (*value < unwinder->registers.values[unwinder->architecture->sp] && !unwinder->is_return)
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
    unsigned sp = unwinder->architecture->sp;
    uint64_t cfa;

    if (unwinder->sp_is_guess || !register_get(registers, rule->cfa.base, &cfa))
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
    unsigned sp = unwinder->architecture->sp;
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
    const struct architecture *architecture = unwinder->architecture;
    struct register_set *registers = &unwinder->registers;
    uint64_t fp, caller_fp, pc;

    if (!register_get(registers, architecture->fp, &fp))
        return failure(unwinder);
    if (!fp)
        return UNWIND_ROOT;
    /* Without rules the register may hold anything: believe only what looks like a frame. */
    if (fp % 8 || fp - registers->values[architecture->sp] > 1 << 20)
        return UNWIND_LOST;
    if (!stack_read(&unwinder->stack, fp, &caller_fp) || !stack_read(&unwinder->stack, fp + 8, &pc))
        return failure(unwinder);
    register_put(registers, architecture->fp, caller_fp);
    register_put(registers, architecture->sp, fp + 16);
    unwinder->sp_is_guess = !architecture->record_tops_frame;
    return arrive(unwinder, pc, true);
}

enum unwind_result unwinder_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    if (rule && rule->is_plain && step_plainly(unwinder, rule))
        return arrive(unwinder, unwinder->registers.values[rule->return_register], true);
    return rule ? step_by_rule(unwinder, rule) : step_by_frame_pointer(unwinder);
}

enum unwind_result unwinder_leave_arm64_signal(struct unwinder *unwinder)
{
    uint64_t saved = unwinder->registers.values[arm64.sp] + ARM64_SIGNAL_REGISTERS, value;

    if (unwinder->sp_is_guess)
        return step_by_frame_pointer(unwinder);
    for (unsigned i = 0; i <= ARM64_PC; i++) {
        if (!stack_read(&unwinder->stack, saved + 8 * i, &value))
            return failure(unwinder);
        if (i < ARM64_PC)
            register_put(&unwinder->registers, i, value);
    }
    return arrive(unwinder, value, false);
}

uint64_t unwind_arm64_leaf_caller(const struct unwind_rule *rule, const struct sample *sample)
{
    uint64_t lr;

    if (!rule || rule->is_root || rule_for(rule, ARM64_LR) ||
        !registers_get(&sample->user_registers, ARM64_LR, &lr))
        return 0;
    return lr & arm64.code_mask;
}
