#include "symbols/cfi_program.h"

#include <dwarf.h>

#include "base/leb128.h"
#include "symbols/shared.h"

enum {
    MAX_REMEMBERED = 8,  /* compilers nest one */
    SHORT_OPCODE = 0xc0, /* the top bits of three opcodes, whose other bits are an operand */
    NO_REGISTER = BASE_CFA - 1,
};

/* The frame at one address. The masks have a bit for each register. */
struct row {
    struct location cfa;
    uint32_t moved, saved, undefined;
    struct location registers[UNWIND_REGISTERS]; /* of those that moved */
};

struct run {
    const struct cfi_program *program;
    struct cursor code;
    uint64_t address; /* at which `row` begins to hold */
    struct row row, initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

/* Like any other fault, an offset that does not fit counts as an overrun. */
static struct location relative(struct run *run, uint64_t base, uint64_t offset)
{
    run->code.overrun |= (int64_t)offset != (int32_t)offset;
    return (struct location){NULL, (int32_t)offset, base};
}

static uint8_t read_register(struct run *run)
{
    uint64_t number = cursor_uleb(&run->code);

    return number < UNWIND_REGISTERS ? number : NO_REGISTER;
}

static struct location read_expression(struct run *run, bool starts_with_cfa)
{
    struct bytes code = cursor_bytes(&run->code, cursor_uleb(&run->code));
    g_autofree struct expression *expression = g_malloc0(sizeof(*expression) + code.size);

    expression->size = code.size;
    expression->swap = run->code.swap;
    expression->starts_with_cfa = starts_with_cfa;
    if (code.size)
        memcpy(expression->code, code.data, code.size);
    return (struct location){.expression =
                                 shared_copy(expression, sizeof(*expression) + code.size)};
}

static uint32_t bit_of(unsigned number)
{
    return number < UNWIND_REGISTERS ? UINT32_C(1) << number : 0;
}

static void forget(struct row *row, unsigned number)
{
    row->moved &= ~bit_of(number);
    row->saved &= ~bit_of(number);
    row->undefined &= ~bit_of(number);
}

static void move(struct row *row, unsigned number, struct location location, bool is_saved)
{
    if (number >= UNWIND_REGISTERS)
        return;
    forget(row, number);
    row->moved |= bit_of(number);
    row->saved |= is_saved ? bit_of(number) : 0;
    row->registers[number] = location;
}

static void move_near_cfa(struct run *run, unsigned number, uint64_t factored, bool is_saved)
{
    move(&run->row, number, relative(run, BASE_CFA, factored * run->program->data_factor),
         is_saved);
}

static void restore(struct run *run, unsigned number)
{
    const struct row *initial = &run->initial;

    forget(&run->row, number);
    run->row.undefined |= initial->undefined & bit_of(number);
    if (initial->moved & bit_of(number))
        move(&run->row, number, initial->registers[number], initial->saved & bit_of(number));
}

/* Carries out an instruction whose first operand is the register that it is about. */
static void change_register(struct run *run, uint8_t opcode, unsigned number)
{
    struct cursor *code = &run->code;

    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_val_offset:
        move_near_cfa(run, number, cursor_uleb(code), opcode == DW_CFA_offset_extended);
        break;
    case DW_CFA_offset_extended_sf:
    case DW_CFA_val_offset_sf:
        move_near_cfa(run, number, cursor_sleb(code), opcode == DW_CFA_offset_extended_sf);
        break;
    case DW_CFA_GNU_negative_offset_extended:
        move_near_cfa(run, number, -cursor_uleb(code), true);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        move(&run->row, number, read_expression(run, true), opcode == DW_CFA_expression);
        break;
    case DW_CFA_register:
        move(&run->row, number, relative(run, read_register(run), 0), false);
        break;
    case DW_CFA_restore_extended:
        restore(run, number);
        break;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        forget(&run->row, number);
        run->row.undefined |= opcode == DW_CFA_undefined ? bit_of(number) : 0;
        break;
    default:
        code->overrun = true;
    }
}

static void set_cfa(struct run *run, uint8_t base, bool is_factored)
{
    uint64_t offset = cursor_leb128(&run->code, is_factored);

    run->row.cfa = relative(run, base, is_factored ? offset * run->program->data_factor : offset);
}

static void remember(struct run *run)
{
    if (run->remembered_count == MAX_REMEMBERED)
        run->code.overrun = true;
    else
        run->remembered[run->remembered_count++] = run->row;
}

static void recall(struct run *run)
{
    if (!run->remembered_count)
        run->code.overrun = true;
    else
        run->row = run->remembered[--run->remembered_count];
}

/* Returns by how many units the instruction advances in the function's code. */
static uint64_t execute(struct run *run, uint8_t opcode)
{
    struct location *cfa = &run->row.cfa;
    unsigned operand = opcode & ~SHORT_OPCODE;

    switch (opcode & SHORT_OPCODE ?: opcode) {
    case DW_CFA_advance_loc:
        return operand;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        return cursor_sized(&run->code, 1U << (opcode - DW_CFA_advance_loc1));
    case DW_CFA_offset:
        change_register(run, DW_CFA_offset_extended, operand);
        break;
    case DW_CFA_restore:
        restore(run, operand);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        set_cfa(run, read_register(run), opcode == DW_CFA_def_cfa_sf);
        break;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(run, cfa->base, opcode == DW_CFA_def_cfa_offset_sf);
        break;
    case DW_CFA_def_cfa_register:
        *cfa = relative(run, read_register(run), cfa->offset);
        break;
    case DW_CFA_def_cfa_expression: /* later instructions may go back to the register or the offset
                                     */
        cfa->expression = read_expression(run, false).expression;
        break;
    case DW_CFA_remember_state:
        remember(run);
        break;
    case DW_CFA_restore_state:
        recall(run);
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(&run->code);
        break;
    case DW_CFA_AARCH64_negate_ra_state: /* signatures are stripped whether or not there is one */
    case DW_CFA_nop:
        break;
    default:
        change_register(run, opcode, read_register(run));
    }
    return 0;
}

/* Stops where the next row begins after the address. False if an instruction is malformed. */
static bool run_until(struct run *run, struct cursor code, uint64_t address)
{
    for (run->code = code;
         cursor_left(&run->code) && !run->code.overrun && run->address <= address;)
        run->address += execute(run, cursor_u8(&run->code)) * run->program->code_factor;
    return !run->code.overrun;
}

/* Member by member, since rules are compared by their bytes, padding and all. */
static void copy_location(struct location *to, const struct location *from)
{
    to->expression = from->expression;
    to->offset = from->expression ? 0 : from->offset;
    to->base = from->expression ? 0 : from->base;
}

static const struct unwind_rule *rule_of(const struct row *row, unsigned return_column,
                                         bool is_signal)
{
    union {
        struct unwind_rule rule;
        char room[sizeof(struct unwind_rule) + UNWIND_REGISTERS * sizeof(struct register_rule)];
    } draft;
    struct unwind_rule *rule = &draft.rule;
    size_t size = sizeof(*rule) + __builtin_popcount(row->moved) * sizeof(*rule->registers);

    memset(&draft, 0, size);
    copy_location(&rule->cfa, &row->cfa);
    rule->return_register = return_column;
    rule->is_root = row->undefined & bit_of(return_column);
    rule->is_signal = is_signal;
    rule->is_plain = row->saved == row->moved && row->saved & bit_of(return_column) && !is_signal &&
                     !row->cfa.expression;
    rule->lowest = INT32_MAX;
    rule->highest = INT32_MIN;
    for (uint32_t left = row->moved; left; left &= left - 1) {
        struct register_rule *added = &rule->registers[rule->count++];

        added->number = __builtin_ctz(left);
        added->is_saved = row->saved & bit_of(added->number);
        copy_location(&added->location, &row->registers[added->number]);
        rule->is_plain &= added->location.base == BASE_CFA;
        rule->lowest = MIN(rule->lowest, added->location.offset);
        rule->highest = MAX(rule->highest, added->location.offset);
    }
    return shared_copy(rule, size);
}

const struct unwind_rule *cfi_run(const struct cfi_program *program, uint64_t address,
                                  bool *continues)
{
    struct run run; /* most of it is never used, and so is not cleared */

    run.program = program;
    run.address = program->start;
    run.remembered_count = 0;
    run.row.cfa = (struct location){.base = NO_REGISTER};
    run.row.moved = run.row.saved = run.row.undefined = 0;
    run.initial.moved = run.initial.undefined = 0;
    if (program->return_column >= UNWIND_REGISTERS ||
        !run_until(&run, program->initial, UINT64_MAX))
        return NULL;
    run.initial = run.row;
    if (!run_until(&run, program->instructions, address) ||
        (run.row.cfa.base == NO_REGISTER && !run.row.cfa.expression))
        return NULL;
    *continues =
        address + 1 < (run.address > address ? MIN(run.address, program->end) : program->end);
    return rule_of(&run.row, program->return_column, program->is_signal);
}

const struct unwind_rule *rule_at_entry(const struct call_convention *calls)
{
    int32_t pushed = calls->has_link_register ? 0 : calls->word_size;
    struct row row = {.cfa = {NULL, pushed, calls->sp}};

    if (pushed)
        move(&row, calls->return_column, (struct location){NULL, -pushed, BASE_CFA}, true);
    return rule_of(&row, calls->return_column, false);
}
