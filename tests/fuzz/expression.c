/* The input is an unwind rule's DWARF expression, and also the stack copy that it reads. */
#include "stack/expression.h"
#include "base/leb128.h"
#include "stack/unwind.h"

enum {
    STACK_ADDRESS = 0x1000
};

static struct expression *expression_from(const uint8_t *data, size_t size)
{
    struct expression *expression = g_malloc0(sizeof(*expression) + size);

    expression->size = size;
    expression->starts_with_cfa = size % 3 == 0;
    memcpy(expression->code, data, size);
    return expression;
}

static void unwind(const struct architecture *architecture, const struct sample *sample,
                   const struct unwind_rule *rule)
{
    struct unwinder unwinder;

    if (!unwinder_start(&unwinder, architecture, sample, false))
        abort();
    for (int i = 0; i < 8; i++)
        if (unwinder_step(&unwinder, i % 3 == 1 ? NULL : rule) != UNWIND_CALLER)
            break;
    unwinder_leave_signal(&unwinder, &unwinder.calls->signal);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree struct expression *expression = expression_from(data, size);
    g_autofree struct unwind_rule *rule = g_malloc0(sizeof(*rule) + sizeof(*rule->registers));
    uint64_t values[33];
    struct sample sample = {
        .user_registers = {.abi = PERF_SAMPLE_REGS_ABI_64,
                           .mask = (UINT64_C(1) << G_N_ELEMENTS(values)) - 1,
                           .values = {(uint8_t *)values, G_N_ELEMENTS(values), false}},
        .user_stack = {data, size},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = STACK_ADDRESS;
    rule->cfa.expression = expression;
    rule->return_register = 16;
    rule->count = 1;
    rule->registers[0] = (struct register_rule){{.expression = expression}, 16, size % 2};
    unwind(&arch_x86_64, &sample, rule);
    unwind(&arch_arm64, &sample, rule);

    /* The first two numbers are also the offsets of a plain rule. */
    struct cursor cursor = cursor_over(data, size, false);

    rule->cfa = (struct location){.base = 7, .offset = (int32_t)cursor_sleb(&cursor)};
    rule->lowest = rule->highest = (int32_t)cursor_sleb(&cursor);
    rule->registers[0] = (struct register_rule){{NULL, rule->lowest, BASE_CFA}, 16, true};
    rule->is_plain = true;
    unwind(&arch_x86_64, &sample, rule);

    sample.user_registers.abi = PERF_SAMPLE_REGS_ABI_32;
    unwind(&arch_x86_64, &sample, rule);
    rule->cfa.expression = expression;
    rule->is_plain = false;
    unwind(&arch_x86_64, &sample, rule);
    return 0;
}
