/*
 * Linkers lay out the procedure linkage table in many ways, but every stub jumps through a slot of
 * the global offset table, and the relocation of that slot names the target. So on x86-64 and
 * arm64 the stubs are decoded. Elsewhere they are taken to be in the order of their relocations.
 */
#include "base/table.h"
#include "symbols/demangle.h"
#include "symbols/elf_names.h"

struct target {
    const char *name; /* NULL for an indirect function */
    uint64_t slot, resolver;
};

struct plt {
    const struct elf_file *elf;
    struct symbol_table *table, *functions;
    bool demangle;
    GArray *lazy, *eager; /* of struct target: those of .rela.plt, and the others */
    struct table by_slot;
    struct symbol_table *exported; /* once needed */
};

bool is_plt(const struct section *section)
{
    return section->header.sh_flags & SHF_EXECINSTR &&
           (g_str_has_prefix(section->name, ".plt") || g_str_equal(section->name, ".iplt"));
}

struct extent plt_extent(const struct elf_file *elf)
{
    struct extent extent = {UINT64_MAX, 0};

    for (struct section section = {0}; elf_next_section(elf, &section);)
        if (is_plt(&section))
            extent =
                (struct extent){MIN(extent.start, section.header.sh_addr),
                                MAX(extent.end, section.header.sh_addr + section.header.sh_size)};
    return extent;
}

static bool read_relocation(Elf_Data *data, size_t index, GElf_Rela *relocation)
{
    GElf_Rel plain;

    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

/* The types of the two machines do not collide in a linked file. */
static bool fills_slot(const GElf_Rela *relocation)
{
    unsigned type = GELF_R_TYPE(relocation->r_info);

    return type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE || type == R_AARCH64_GLOB_DAT ||
           type == R_AARCH64_IRELATIVE;
}

static void read_targets(struct plt *plt, const struct section *section)
{
    struct elf_symbols symbols =
        elf_symbols_of(plt->elf, elf_section_at(plt->elf, section->header.sh_link));
    Elf_Data *data = elf_getdata(section->scn, NULL);
    bool is_lazy = g_str_has_suffix(section->name, ".plt");
    GElf_Rela relocation;

    for (size_t i = 0; data && read_relocation(data, i, &relocation); i++) {
        if (!is_lazy && !fills_slot(&relocation))
            continue;

        GElf_Sym symbol;
        struct target target = {elf_symbol_at(&symbols, GELF_R_SYM(relocation.r_info), &symbol),
                                relocation.r_offset, relocation.r_addend};

        g_array_append_val(is_lazy ? plt->lazy : plt->eager, target);
    }
}

static void index_targets(struct plt *plt, GArray *targets)
{
    for (size_t i = 0; i < targets->len; i++) {
        struct target *target = &g_array_index(targets, struct target, i);

        table_put(&plt->by_slot, target->slot, target);
    }
}

static const struct target *lazy_target(const struct plt *plt, uint64_t index)
{
    return index < plt->lazy->len ? &g_array_index(plt->lazy, struct target, index) : NULL;
}

static const struct symbol *symbol_starting_at(struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(table, address);

    return symbol && symbol->start == address ? symbol : NULL;
}

/* An indirect function is known only by its resolver, whose exported name is the function's. */
static char *target_name(struct plt *plt, const struct target *target)
{
    if (target->name)
        return plt->demangle ? demangle(target->name) : g_strdup(target->name);
    if (!plt->exported) {
        plt->exported = symbol_table_new(plt->demangle);
        add_elf_symbols(plt->exported, plt->elf, SHT_DYNSYM);
    }

    const struct symbol *resolver = symbol_starting_at(plt->exported, target->resolver);

    if (!resolver)
        resolver = symbol_starting_at(plt->functions, target->resolver);
    return resolver ? g_strdup(resolver->name) : NULL;
}

static void add_stub(struct plt *plt, const struct target *target, uint64_t start, uint64_t end)
{
    g_autofree char *function = target ? target_name(plt, target) : NULL;

    if (!function)
        return;

    g_autofree char *name = g_strconcat(function, "@plt", NULL);
    size_t text = symbol_table_add_text(plt->table, name, strlen(name));

    symbol_table_add(plt->table, &(struct symbol_entry){text, start, end, STB_GLOBAL, true});
}

static bool skip(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);

    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_take(code, size);
}

static const struct target *decode_x86_64(const struct plt *plt, struct cursor code,
                                          uint64_t address)
{
    const uint8_t *start = code.at;
    bool has_landing_pad = skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */

    if (has_landing_pad && skip(&code, "\x68")) /* push $index: the lazy half of a split stub */
        return lazy_target(plt, cursor_u32(&code));
    if (skip(&code, "\x41\xbb")) /* mov $index, %r11d: mold */
        cursor_u32(&code);
    skip(&code, "\xf2");          /* bnd */
    if (!skip(&code, "\xff\x25")) /* jmp *slot(%rip) */
        return NULL;

    int32_t distance = cursor_u32(&code);

    return table_get(&plt->by_slot, address + (code.at - start) + distance);
}

static const struct target *decode_arm64(const struct plt *plt, struct cursor code,
                                         uint64_t address)
{
    if (skip(&code, "\x5f\x24\x03\xd5")) /* bti c */
        address += 4;

    uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);

    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return NULL; /* not adrp x16, page; ldr x17, [x16, offset] */

    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    uint64_t distance = sign_extend(pages << 11, 4) * 2;

    return table_get(&plt->by_slot, (address & ~0xfffULL) + distance + (ldr >> 10 & 0xfff) * 8);
}

/* Stubs are 8, 16 or 24 bytes long. Each reaches to the next. */
static void add_decoded(struct plt *plt, const struct section *section)
{
    struct cursor code = elf_section_cursor(plt->elf, *section);
    uint64_t end = section->header.sh_addr + cursor_left(&code);

    for (uint64_t address = section->header.sh_addr; cursor_left(&code); address += 8) {
        const struct target *target = plt->elf->header.e_machine == EM_X86_64
                                          ? decode_x86_64(plt, code, address)
                                          : decode_arm64(plt, code, address);

        add_stub(plt, target, address, MIN(end, address + 24));
        cursor_take(&code, 8);
    }
}

/* The stubs fill the end of the section, after a header whose size depends on the machine. */
static void add_in_order(struct plt *plt, const struct section *section)
{
    unsigned machine = plt->elf->header.e_machine;
    uint64_t size = machine == EM_ARM ? 12 : machine == EM_S390 ? 32 : 16;
    uint64_t all = plt->lazy->len * size;

    if (g_str_equal(section->name, ".plt.got") || all > section->header.sh_size ||
        section->header.sh_size - all > 32)
        return;

    uint64_t start = section->header.sh_addr + section->header.sh_size - all;

    for (size_t i = 0; i < plt->lazy->len; i++, start += size)
        add_stub(plt, lazy_target(plt, i), start, start + size);
}

void add_plt_stubs(struct symbol_table *table, const struct elf_file *elf,
                   struct symbol_table *functions, bool demangle)
{
    g_autoptr(GArray) lazy = g_array_new(false, false, sizeof(struct target));
    g_autoptr(GArray) eager = g_array_new(false, false, sizeof(struct target));
    struct plt plt = {elf, table, functions, demangle, lazy, eager, {0}, NULL};
    bool can_decode = elf->header.e_machine == EM_X86_64 || elf->header.e_machine == EM_AARCH64;

    for (struct section section = {0}; elf_next_section(elf, &section);)
        if (section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL)
            read_targets(&plt, &section);
    index_targets(&plt, eager);
    index_targets(&plt, lazy);
    for (struct section section = {0}; elf_next_section(elf, &section);)
        if (is_plt(&section))
            (can_decode ? add_decoded : add_in_order)(&plt, &section);
    table_clear(&plt.by_slot, NULL);
    g_clear_pointer(&plt.exported, symbol_table_free);
}
