#include "symbols/unwind_rules.h"

#include <unistd.h>

#include "symbols/cfi.h"
#include "symbols/dwarf_file.h"
#include "symbols/elf_names.h"
#include "symbols/jit_table.h"
#include "symbols/ranges.h"

/* A file that may have a .debug_frame. */
struct debug_frame {
    bool is_tried;
    struct cfi *cfi;
};

struct unwind_rules {
    const struct call_convention *calls;
    GArray *segments;
    struct cfi *eh_frame;
    struct debug_frame in_code, in_debug_file;
    struct ranges stubs; /* the PLT sections */
};

static struct cfi_source source_in(const struct elf_file *elf, struct file_view *view,
                                   uint64_t address)
{
    bool is_big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB;

    return (struct cfi_source){
        .view = view,
        .address = address,
        .address_size = elf->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
        .swap = is_big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN),
    };
}

static const struct segment *segment_at(const struct unwind_rules *rules, uint64_t address)
{
    for (size_t i = 0; i < rules->segments->len; i++) {
        const struct segment *segment = &g_array_index(rules->segments, struct segment, i);

        if (address - segment->address < segment->size)
            return segment;
    }
    return NULL;
}

/* The way that exceptions find their frames, which needs no section headers. */
static struct cfi *indexed_eh_frame(const struct unwind_rules *rules, const struct elf_file *elf,
                                    int fd)
{
    GElf_Phdr index = {0};

    for (int i = 0; index.p_type != PT_GNU_EH_FRAME; i++)
        if (!gelf_getphdr(elf->elf, i, &index))
            return NULL;

    struct file_view *head = file_view_new(fd, index.p_offset, CFI_INDEX_HEAD_SIZE);
    uint64_t entries = cfi_entries_address(source_in(elf, head, index.p_vaddr));
    uint64_t first = MIN(entries, index.p_vaddr);
    const struct segment *segment = segment_at(rules, entries);

    file_view_free(head);
    if (!segment || segment != segment_at(rules, index.p_vaddr))
        return NULL;

    uint64_t skipped = first - segment->address;
    struct file_view *view = file_view_new(fd, segment->offset + skipped, segment->size - skipped);

    return cfi_new_indexed(source_in(elf, view, first), index.p_vaddr);
}

static struct cfi *plain_eh_frame(const struct elf_file *elf, int fd)
{
    GElf_Shdr section = elf_section_named(elf, ".eh_frame").header;

    return cfi_new(
        source_in(elf, file_view_new(fd, section.sh_offset, section.sh_size), section.sh_addr));
}

struct unwind_rules *unwind_rules_new(struct binary *binary, const struct call_convention *calls)
{
    struct unwind_rules *rules = g_new0(struct unwind_rules, 1);
    int fd = binary_open_code(binary);
    struct elf_file elf;

    elf_file_read(&elf, fd);
    rules->calls = calls;
    rules->segments = elf_segments(&elf);
    if (elf.elf)
        rules->eh_frame = indexed_eh_frame(rules, &elf, fd) ?: plain_eh_frame(&elf, fd);
    for (struct section at = {0}; elf_next_section(&elf, &at);)
        if (is_plt(&at))
            ranges_add(&rules->stubs, at.header.sh_addr, at.header.sh_addr + at.header.sh_size, 0,
                       0);
    ranges_sort(&rules->stubs);
    ranges_link(&rules->stubs);
    elf_file_end(&elf);
    if (fd >= 0)
        close(fd);
    return rules;
}

void unwind_rules_free(struct unwind_rules *rules)
{
    if (!rules)
        return;
    cfi_free(rules->eh_frame);
    cfi_free(rules->in_code.cfi);
    cfi_free(rules->in_debug_file.cfi);
    ranges_clear(&rules->stubs);
    g_array_unref(rules->segments);
    g_free(rules);
}

/* Beginning to read it as DWARF unpacks it. */
static struct cfi *read_debug_frame(int fd)
{
    struct dwarf_file file = {0};

    if (!elf_file_read(&file.elf, fd) || !dwarf_file_begin(&file, (const char *[]){"frame", NULL}))
        return NULL;

    Elf_Scn *section = elf_section_named(&file.elf, ".debug_frame").scn
                           ?: elf_section_named(&file.elf, ".zdebug_frame").scn;
    Elf_Data *data = elf_getdata(section, NULL);
    struct bytes bytes = {data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0};
    struct cfi_source source = source_in(&file.elf, file_view_of(bytes), 0);

    dwarf_file_end(&file);
    source.is_debug_frame = true;
    return cfi_new(source);
}

static struct cfi *debug_frame_of(struct debug_frame *frame, int (*open_file)(struct binary *),
                                  struct binary *binary)
{
    int fd = frame->is_tried ? -1 : open_file(binary);

    frame->is_tried = true;
    if (fd >= 0) {
        frame->cfi = read_debug_frame(fd);
        close(fd);
    }
    return frame->cfi;
}

static const struct unwind_rule *rule_in(struct cfi *cfi, uint64_t address, bool *continues)
{
    struct cfi_program program;

    return cfi_find(cfi, address, &program) ? cfi_run(&program, address, continues) : NULL;
}

const struct unwind_rule *unwind_rules_find(struct unwind_rules *rules, struct binary *binary,
                                            uint64_t address, bool *continues)
{
    *continues = false;

    const struct unwind_rule *rule = rule_in(rules->eh_frame, address, continues);

    /* Only GNU ld for x86 describes its PLT. */
    if (!rule && ranges_find(&rules->stubs, address))
        rule = rule_at_entry(rules->calls);
    if (!rule)
        rule =
            rule_in(debug_frame_of(&rules->in_code, binary_open_code, binary), address, continues);
    if (!rule)
        rule = rule_in(debug_frame_of(&rules->in_debug_file, binary_open_debug, binary), address,
                       continues);
    return rule;
}

/*
 * The first entry after the CIE says how far its code is from itself. Compilers disagree on where
 * the two lie, so the entries are put wherever that makes the code start at its symbol.
 */
static uint64_t address_of_entries(const struct jit_code *code)
{
    struct cursor at = cursor_over(code->frames.data, code->frames.size, false);

    cursor_take(&at, cursor_u32(&at));
    cursor_take(&at, 8); /* the entry's length and CIE */

    uint64_t position = at.at - code->frames.data;

    return code->symbol.start - (int32_t)cursor_u32(&at) - position;
}

const struct unwind_rule *unwind_rule_in_jit(const struct symbol *symbol,
                                             const struct call_convention *calls, uint64_t address)
{
    const struct jit_code *code = (const struct jit_code *)symbol;
    bool continues;

    if (!code->frames.size)
        return NULL;

    struct cfi *cfi = cfi_new((struct cfi_source){.view = file_view_of(code->frames),
                                                  .address = address_of_entries(code),
                                                  .address_size = calls->word_size});
    const struct unwind_rule *rule = rule_in(cfi, address, &continues);

    cfi_free(cfi);
    return rule;
}

static bool returns_from(const struct signal_frame *frame, const uint8_t *code)
{
    return frame->sigreturn.size && !memcmp(code, frame->sigreturn.data, frame->sigreturn.size);
}

static enum return_origin origin_by(const struct call_convention *calls, const uint8_t *code)
{
    if (returns_from(&calls->signal, code + MAX_CALL_SIZE))
        return RETURN_FROM_SIGNAL;
    if (returns_from(&calls->old_signal, code + MAX_CALL_SIZE))
        return RETURN_FROM_OLD_SIGNAL;
    return calls->ends_with_call(code) ? RETURN_FROM_CALL : RETURN_PLANTED;
}

enum return_origin unwind_rules_origin(const struct unwind_rules *rules, struct binary *binary,
                                       uint64_t address)
{
    const struct segment *segment = segment_at(rules, address);
    int fd = segment && segment->executable ? binary_open_code(binary) : -1;
    uint8_t code[MAX_CALL_SIZE + MAX_SIGRETURN_SIZE];

    if (fd < 0)
        return RETURN_FROM_CALL;

    uint64_t offset = segment->offset + (address - segment->address) - MAX_CALL_SIZE;
    bool is_read = pread(fd, code, sizeof(code), (off_t)offset) == sizeof(code);

    close(fd);
    return is_read ? origin_by(rules->calls, code) : RETURN_FROM_CALL;
}
