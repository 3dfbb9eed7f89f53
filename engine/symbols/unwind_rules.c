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
    const struct call_convention *calls;
    GArray *segments;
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

static struct unwind_rules *rules_from(int fd, const struct call_convention *calls)
{
    struct unwind_rules *rules = g_new0(struct unwind_rules, 1);

    rules->calls = calls;
    if (elf_file_read(&rules->file, fd)) {
        list_index_first(&rules->file);
        rules->eh_frame = dwarf_getcfi_elf(rules->file.elf);
    }
    rules->segments = elf_segments(&rules->file);
    for (struct section at = {0}; elf_next_section(&rules->file, &at);)
        if (is_plt(&at))
            ranges_add(&rules->stubs, at.header.sh_addr, at.header.sh_addr + at.header.sh_size, 0,
                       0);
    ranges_sort(&rules->stubs);
    ranges_link(&rules->stubs);
    end_reading(&rules->file, fd);
    return rules;
}

struct unwind_rules *unwind_rules_new(struct binary *binary, const struct call_convention *calls)
{
    return rules_from(binary_open_code(binary), calls);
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
    g_array_unref(rules->segments);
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
static bool is_cfa(const Dwarf_Op *ops, size_t count)
{
    return count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static const struct unwind_rule *rule_of_frame(Dwarf_Frame *frame, int sp)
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
            (number == sp && is_cfa(ops, count)))
            continue;
        /* Other "undefined" registers count as unchanged: libdw's defaults say so of %rbx. */
        if (count)
            add_register(rule, number, ops, count);
        else if (ops && number == return_register)
            rule->is_root = true;
    }
    return finish(rule);
}

/* One search for a rule, through the places that may have it. */
struct query {
    const struct call_convention *calls;
    uint64_t address;
    bool continues;
};

static const struct unwind_rule *rule_in(Dwarf_CFI *cfi, struct query *query)
{
    Dwarf_Frame *frame;
    Dwarf_Addr end = 0;

    if (!cfi || dwarf_cfi_addrframe(cfi, query->address, &frame))
        return NULL;

    const struct unwind_rule *rule = rule_of_frame(frame, query->calls->sp);

    dwarf_frame_info(frame, NULL, &end, NULL);
    query->continues = rule && query->address + 1 < end;
    free(frame);
    return rule;
}

/* Only GNU ld for x86 describes its PLT. A stub leaves the stack as the call did. */
static const struct unwind_rule *rule_in_stub(const struct call_convention *calls)
{
    const Dwarf_Op pushed[] = {{.atom = DW_OP_call_frame_cfa},
                               {.atom = DW_OP_plus_uconst, .number = -calls->word_size}};
    union draft draft = {.room = {0}};
    struct unwind_rule *rule = &draft.rule;

    set_relative(&rule->cfa, calls->sp, calls->has_link_register ? 0 : calls->word_size);
    rule->return_register = calls->return_column;
    if (!calls->has_link_register)
        add_register(rule, calls->return_column, pushed, G_N_ELEMENTS(pushed));
    return finish(rule);
}

const struct unwind_rule *unwind_rule_in_jit(struct binary *binary, const struct symbol *symbol,
                                             const struct call_convention *calls, uint64_t address)
{
    struct unwind_rules *rules = rules_from(binary_open_jit_frames(binary, symbol), calls);
    const struct unwind_rule *rule =
        rule_in(rules->eh_frame, &(struct query){calls, address, false});

    unwind_rules_free(rules);
    return rule;
}

const struct unwind_rule *unwind_rules_find(struct unwind_rules *rules, struct binary *binary,
                                            uint64_t address, bool *continues)
{
    struct query query = {rules->calls, address, false};
    const struct unwind_rule *rule = rule_in(rules->eh_frame, &query);

    if (!rule && ranges_find(&rules->stubs, address))
        rule = rule_in_stub(rules->calls);
    if (!rule)
        rule = rule_in(debug_frames_cfi(&rules->in_code, binary_open_code, binary), &query);
    if (!rule)
        rule = rule_in(debug_frames_cfi(&rules->in_debug_file, binary_open_debug, binary), &query);
    *continues = query.continues;
    return rule;
}

/* Reads from MAX_CALL_SIZE bytes before an address in the code. */
static bool read_around(const struct unwind_rules *rules, struct binary *binary, uint64_t address,
                        uint8_t *code, size_t size)
{
    for (size_t i = 0; i < rules->segments->len; i++) {
        const struct segment *segment = &g_array_index(rules->segments, struct segment, i);
        uint64_t within = address - segment->address;

        if (segment->executable && within < segment->size) {
            int fd = binary_open_code(binary);
            ssize_t got = pread(fd, code, size, (off_t)(segment->offset + within - MAX_CALL_SIZE));

            if (fd >= 0)
                close(fd);
            return got == (ssize_t)size;
        }
    }
    return false;
}

enum return_origin unwind_rules_origin(const struct unwind_rules *rules, struct binary *binary,
                                       uint64_t address)
{
    struct bytes sigreturn = rules->calls->signal.sigreturn;
    uint8_t code[MAX_CALL_SIZE + MAX_SIGRETURN_SIZE];

    if (!read_around(rules, binary, address, code, sizeof(code)))
        return RETURN_FROM_CALL;
    if (sigreturn.size && !memcmp(code + MAX_CALL_SIZE, sigreturn.data, sigreturn.size))
        return RETURN_FROM_SIGNAL;
    return rules->calls->ends_with_call(code) ? RETURN_FROM_CALL : RETURN_PLANTED;
}
