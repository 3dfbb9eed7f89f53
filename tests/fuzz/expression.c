/* The input is an unwind rule's DWARF expression, and also the stack copy that it reads. */
#include "stack/expression.h"
#include "stack/unwind.h"

enum {
    STACK_ADDRESS = 0x1000
};

/* An operation is its atom, then a signed byte for each operand; 0x80 announces all 64 bits. */
static uint64_t operand(struct cursor *cursor)
{
    uint8_t byte = cursor_u8(cursor);

    return byte == 0x80 ? cursor_u64(cursor) : (uint64_t)(int8_t)byte;
}

static struct expression *expression_from(const uint8_t *data, size_t size)
{
    struct expression *expression = g_malloc0(sizeof(*expression) + size * sizeof(Dwarf_Op));

    for (struct cursor cursor = cursor_over(data, size, false); cursor_left(&cursor);) {
        Dwarf_Op *op = &expression->ops[expression->count];

        op->offset = 3 * expression->count++;
        op->atom = cursor_u8(&cursor);
        op->number = operand(&cursor);
        op->number2 = operand(&cursor);
    }
    return g_realloc(expression, sizeof(*expression) + expression->count * sizeof(Dwarf_Op));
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
    unwinder_leave_signal(&unwinder);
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

    /* The first two operands are also the offsets of a plain rule. */
    struct cursor cursor = cursor_over(data, size, false);

    rule->cfa = (struct location){.base = 7, .offset = (int32_t)operand(&cursor)};
    rule->lowest = rule->highest = (int32_t)operand(&cursor);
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
