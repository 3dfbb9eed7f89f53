#include "symbols/unwind_rules.h"

#include <dwarf.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/dwarf_file.h"
#include "symbols/elf_names.h"
#include "symbols/ranges.h"
#include "symbols/shared.h"

/* A file that may have a .debug_frame. */
struct debug_frames {
    bool is_tried;
    struct dwarf_file file;
    Dwarf_CFI *cfi;
};

struct unwind_rules {
    struct elf_file file;
    Dwarf_CFI *eh_frame;
    struct debug_frames in_code, in_debug_file;
    struct ranges stubs; /* the PLT sections */
};

/* A rule in the making. It is compared by its bytes, so it starts as zeros, padding and all. */
union draft {
    struct unwind_rule rule;
    char room[sizeof(struct unwind_rule) + UNWIND_REGISTERS * sizeof(struct register_rule)];
};

static void end_reading(struct elf_file *file, int fd)
{
    if (file->elf)
        elf_cntl(file->elf, ELF_C_FDDONE);
    if (fd >= 0)
        close(fd);
}

/* libdw overlooks an index that follows its .eh_frame, as BOLT's does, and reads every entry. */
static void list_index_first(const struct elf_file *file)
{
    struct section frames = elf_section_named(file, ".eh_frame");
    struct section index = elf_section_named(file, ".eh_frame_hdr");

    if (frames.scn && index.scn && elf_ndxscn(frames.scn) < elf_ndxscn(index.scn)) {
        gelf_update_shdr(frames.scn, &index.header);
        gelf_update_shdr(index.scn, &frames.header);
    }
}

static struct unwind_rules *rules_from(int fd)
{
    struct unwind_rules *rules = g_new0(struct unwind_rules, 1);

    if (elf_file_read(&rules->file, fd)) {
        list_index_first(&rules->file);
        rules->eh_frame = dwarf_getcfi_elf(rules->file.elf);
    }
    for (struct section at = {0}; elf_next_section(&rules->file, &at);)
        if (is_plt(&at))
            ranges_add(&rules->stubs, at.header.sh_addr, at.header.sh_addr + at.header.sh_size, 0,
                       0);
    ranges_sort(&rules->stubs);
    ranges_link(&rules->stubs);
    end_reading(&rules->file, fd);
    return rules;
}

struct unwind_rules *unwind_rules_new(struct binary *binary)
{
    return rules_from(binary_open_code(binary));
}

static Dwarf_CFI *debug_frames_cfi(struct debug_frames *frames, int (*open_file)(struct binary *),
                                   struct binary *binary)
{
    if (!frames->is_tried) {
        int fd = open_file(binary);

        frames->is_tried = true;
        if (elf_file_read(&frames->file.elf, fd) &&
            dwarf_file_begin(&frames->file, (const char *[]){"frame", NULL}))
            frames->cfi = dwarf_getcfi(frames->file.dwarf);
        end_reading(&frames->file.elf, fd);
    }
    return frames->cfi;
}

void unwind_rules_free(struct unwind_rules *rules)
{
    if (!rules)
        return;
    dwarf_file_end(&rules->in_code.file);
    dwarf_file_end(&rules->in_debug_file.file);
    dwarf_cfi_end(rules->eh_frame);
    elf_file_end(&rules->file);
    ranges_clear(&rules->stubs);
    g_free(rules);
}

static const struct expression *expression_of(const Dwarf_Op *ops, size_t count)
{
    size_t size = sizeof(struct expression) + count * sizeof(*ops);
    g_autofree struct expression *expression = g_malloc(size);

    expression->count = count;
    memcpy(expression->ops, ops, count * sizeof(*ops));
    return shared_copy(expression, size);
}

/* False if the offset does not fit. */
static bool set_relative(struct location *location, unsigned base, uint64_t offset)
{
    if ((int64_t)offset != (int32_t)offset)
        return false;
    location->base = base;
    location->offset = offset;
    return true;
}

static bool set_simple(struct location *location, const Dwarf_Op *ops, size_t count)
{
    if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < UNWIND_REGISTERS)
        return set_relative(location, ops[0].number, ops[0].number2);
    if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
        return set_relative(location, BASE_CFA, 0);
    return count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
           set_relative(location, BASE_CFA, ops[1].number);
}

static void set_location(struct location *location, const Dwarf_Op *ops, size_t count)
{
    if (!set_simple(location, ops, count))
        location->expression = expression_of(ops, count);
}

/* libdw's location descriptions name a register, end by saying "value", or give an address. */
static void add_register(struct unwind_rule *rule, unsigned number, const Dwarf_Op *ops,
                         size_t count)
{
    struct register_rule *added = &rule->registers[rule->count++];
    bool is_value = count > 1 && ops[count - 1].atom == DW_OP_stack_value;

    added->number = number;
    if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < UNWIND_REGISTERS) {
        set_relative(&added->location, ops[0].number, 0);
    } else {
        set_location(&added->location, ops, count - is_value);
        added->is_saved = !is_value;
    }
}

static bool is_plain(const struct unwind_rule *rule)
{
    bool has_return = false;

    for (unsigned i = 0; i < rule->count; i++) {
        if (!rule->registers[i].is_saved || rule->registers[i].location.base != BASE_CFA)
            return false;
        has_return |= rule->registers[i].number == rule->return_register;
    }
    return has_return && !rule->is_signal && !rule->cfa.expression;
}

static const struct unwind_rule *finish(struct unwind_rule *rule)
{
    rule->is_plain = is_plain(rule);
    rule->lowest = INT32_MAX;
    rule->highest = INT32_MIN;
    for (unsigned i = 0; i < rule->count; i++) {
        rule->lowest = MIN(rule->lowest, rule->registers[i].location.offset);
        rule->highest = MAX(rule->highest, rule->registers[i].location.offset);
    }
    return shared_copy(rule, sizeof(*rule) + rule->count * sizeof(*rule->registers));
}

/* libdw's default for sp, which goes without saying. */
static bool is_sp_from_cfa(int number, const Dwarf_Op *ops, size_t count)
{
    return (number == X86_64_SP || number == ARM64_SP) && count == 2 &&
           ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static const struct unwind_rule *rule_of_frame(Dwarf_Frame *frame)
{
    union draft draft = {.room = {0}};
    struct unwind_rule *rule = &draft.rule;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    Dwarf_Op room[3] = {0}, *ops;
    size_t count;

    if (return_register < 0 || return_register >= UNWIND_REGISTERS ||
        dwarf_frame_cfa(frame, &ops, &count) || !count)
        return NULL;
    set_location(&rule->cfa, ops, count);
    rule->return_register = return_register;
    for (int number = 0; number < UNWIND_REGISTERS; number++) {
        if (dwarf_frame_register(frame, number, room, &ops, &count) ||
            is_sp_from_cfa(number, ops, count))
            continue;
        /* Other "undefined" registers count as unchanged: libdw's defaults say so of %rbx. */
        if (count)
            add_register(rule, number, ops, count);
        else if (ops && number == return_register)
            rule->is_root = true;
    }
    return finish(rule);
}

static const struct unwind_rule *rule_in(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;

    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
        return NULL;

    const struct unwind_rule *rule = rule_of_frame(frame);

    free(frame);
    return rule;
}

/* Only GNU ld for x86 describes its PLT. A stub leaves the stack as the call did. */
static const struct unwind_rule *rule_in_stub(const struct unwind_rules *rules, uint64_t address)
{
    if (!ranges_find(&rules->stubs, address))
        return NULL;

    static const Dwarf_Op below_cfa[] = {{.atom = DW_OP_call_frame_cfa},
                                         {.atom = DW_OP_plus_uconst, .number = -8}};
    union draft draft = {.room = {0}};
    struct unwind_rule *rule = &draft.rule;

    if (rules->file.header.e_machine == EM_AARCH64) {
        set_relative(&rule->cfa, ARM64_SP, 0);
        rule->return_register = ARM64_LR;
    } else {
        set_relative(&rule->cfa, X86_64_SP, 8);
        rule->return_register = X86_64_PC;
        add_register(rule, X86_64_PC, below_cfa, G_N_ELEMENTS(below_cfa));
    }
    return finish(rule);
}

const struct unwind_rule *unwind_rule_in_jit(struct binary *binary, const struct symbol *symbol,
                                             uint64_t address)
{
    struct unwind_rules *rules = rules_from(binary_open_jit_frames(binary, symbol));
    const struct unwind_rule *rule = rule_in(rules->eh_frame, address);

    unwind_rules_free(rules);
    return rule;
}

const struct unwind_rule *unwind_rules_find(struct unwind_rules *rules, struct binary *binary,
                                            uint64_t address)
{
    const struct unwind_rule *rule = rule_in(rules->eh_frame, address);

    if (!rule)
        rule = rule_in_stub(rules, address);
    if (!rule)
        rule = rule_in(debug_frames_cfi(&rules->in_code, binary_open_code, binary), address);
    if (!rule)
        rule = rule_in(debug_frames_cfi(&rules->in_debug_file, binary_open_debug, binary), address);
    return rule;
}
