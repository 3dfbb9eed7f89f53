#include "stack/expression.h"

#include <dwarf.h>

#include "base/leb128.h"

enum {
    MAX_VALUES = 32,
    MAX_STEPS = 256, /* an expression can loop */
};

/* Like a cursor, it goes on with zeros after a fault, and `failed` stays set. */
struct evaluation {
    const struct expression *expression;
    const struct register_set *registers;
    struct stack_copy *memory;

    struct cursor code;
    uint64_t values[MAX_VALUES];
    size_t count;
    bool failed;
};

static void push(struct evaluation *run, uint64_t value)
{
    if (run->count == MAX_VALUES)
        run->failed = true;
    else
        run->values[run->count++] = value;
}

static uint64_t peek(struct evaluation *run, uint64_t depth)
{
    run->failed |= depth >= run->count;
    return run->failed ? 0 : run->values[run->count - 1 - depth];
}

static uint64_t pop(struct evaluation *run)
{
    uint64_t value = peek(run, 0);

    run->count -= !run->failed;
    return value;
}

/* Moves the top value under the `depth` values below it. */
static void bury(struct evaluation *run, size_t depth)
{
    uint64_t top = peek(run, 0);

    peek(run, depth);
    if (run->failed)
        return;

    uint64_t *bottom = &run->values[run->count - 1 - depth];

    memmove(bottom + 1, bottom, depth * sizeof(*bottom));
    *bottom = top;
}

static void push_register(struct evaluation *run, uint64_t number)
{
    uint64_t value = 0, offset = cursor_sleb(&run->code);

    run->failed |= !register_get(run->registers, number, &value);
    push(run, value + offset);
}

/* Any size up to a word's is allowed, even an odd one. */
static void dereference(struct evaluation *run, uint64_t size)
{
    bool is_big_endian = run->memory->swap != (G_BYTE_ORDER == G_BIG_ENDIAN);
    const uint8_t *bytes = size <= 8 ? stack_bytes(run->memory, pop(run), size) : NULL;
    uint64_t value = 0;

    for (size_t i = 0; bytes && i < size; i++)
        value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    run->failed |= !bytes;
    push(run, value);
}

/* These come in pairs, unsigned and signed, of 1, 2, 4 and 8 bytes. */
static void push_constant(struct evaluation *run, uint8_t atom)
{
    unsigned index = atom - DW_OP_const1u;
    size_t size = (size_t)1 << index / 2;
    uint64_t value = cursor_sized(&run->code, size);

    push(run, index % 2 ? (uint64_t)sign_extend(value, size) : value);
}

/* The distance counts from the end of the operation. */
static void jump(struct evaluation *run, bool is_taken)
{
    const struct expression *expression = run->expression;
    int16_t distance = (int16_t)cursor_u16(&run->code);
    size_t target = run->code.at - expression->code + (is_taken ? distance : 0);

    run->failed |= target > expression->size;
    run->code.at = expression->code + MIN(target, expression->size);
}

static uint64_t combine(struct evaluation *run, uint8_t atom, uint64_t a, uint64_t b)
{
    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        run->failed |= !b;
        return !b || b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
    case DW_OP_mod:
        run->failed |= !b;
        return b ? a % b : 0;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (int64_t)a >> MIN(b, 63);
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        run->failed = true;
        return 0;
    }
}

static void execute(struct evaluation *run, uint8_t atom)
{
    struct cursor *code = &run->code;
    uint64_t top;

    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(run, atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s:
        push_constant(run, atom);
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(run, cursor_leb128(code, atom == DW_OP_consts));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(run, atom - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(run, cursor_uleb(code));
        break;
    case DW_OP_dup:
        push(run, peek(run, 0));
        break;
    case DW_OP_over:
        push(run, peek(run, 1));
        break;
    case DW_OP_pick:
        push(run, peek(run, cursor_u8(code)));
        break;
    case DW_OP_drop:
        pop(run);
        break;
    case DW_OP_swap:
        bury(run, 1);
        break;
    case DW_OP_rot:
        bury(run, 2);
        break;
    case DW_OP_deref:
        dereference(run, run->memory->word_size);
        break;
    case DW_OP_deref_size:
        dereference(run, cursor_u8(code));
        break;
    case DW_OP_plus_uconst:
        push(run, pop(run) + cursor_uleb(code));
        break;
    case DW_OP_abs:
        top = pop(run);
        push(run, (int64_t)top < 0 ? -top : top);
        break;
    case DW_OP_neg:
        push(run, -pop(run));
        break;
    case DW_OP_not:
        push(run, ~pop(run));
        break;
    case DW_OP_bra:
        jump(run, pop(run));
        break;
    case DW_OP_skip:
        jump(run, true);
        break;
    case DW_OP_nop:
        break;
    default:
        top = pop(run);
        push(run, combine(run, atom, pop(run), top));
    }
}

bool expression_evaluate(const struct expression *expression, const struct register_set *registers,
                         struct stack_copy *memory, uint64_t cfa, uint64_t *result)
{
    struct evaluation run = {.expression = expression,
                             .registers = registers,
                             .memory = memory,
                             .code =
                                 cursor_over(expression->code, expression->size, expression->swap)};

    if (expression->starts_with_cfa)
        push(&run, cfa);
    for (unsigned steps = 0; cursor_left(&run.code); steps++) {
        if (run.failed || steps == MAX_STEPS)
            return false;
        execute(&run, cursor_u8(&run.code));
    }
    *result = pop(&run);
    return !run.failed && !run.code.overrun;
}
