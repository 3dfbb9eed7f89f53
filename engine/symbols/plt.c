/*
 * Linkers lay out the procedure linkage table in many ways, but every stub jumps through a slot of
 * the global offset table, and the relocation of that slot names the target. So the stubs are
 * decoded where engine/arch can. Elsewhere they are taken to be in the order of their relocations.
 */
#include "arch/architecture.h"
#include "base/table.h"
#include "symbols/demangle.h"
#include "symbols/elf_names.h"

enum {
    USUAL_STUB_SIZE = 16
};

struct target {
    const char *name; /* NULL for an indirect function */
    uint64_t slot, resolver;
};

struct plt {
    const struct elf_file *elf;
    const struct plt_layout *layout;
    struct symbol_table *table, *functions;
    bool demangle;
    GArray *lazy, *eager; /* of struct target: those of .rela.plt, and once needed the others */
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

static bool fills_slot(const struct plt *plt, const GElf_Rela *relocation)
{
    unsigned type = GELF_R_TYPE(relocation->r_info);

    return plt->layout->decode && (type == plt->layout->glob_dat || type == plt->layout->irelative);
}

static void read_section(const struct plt *plt, const struct section *section, bool is_lazy,
                         GArray *targets)
{
    struct elf_symbols symbols =
        elf_symbols_of(plt->elf, elf_section_at(plt->elf, section->header.sh_link));
    Elf_Data *data = elf_getdata(section->scn, NULL);
    GElf_Rela relocation;

    for (size_t i = 0; data && read_relocation(data, i, &relocation); i++) {
        if (!is_lazy && !fills_slot(plt, &relocation))
            continue;

        GElf_Sym symbol;
        struct target target = {elf_symbol_at(&symbols, GELF_R_SYM(relocation.r_info), &symbol),
                                relocation.r_offset, relocation.r_addend};

        g_array_append_val(targets, target);
    }
}

static GArray *read_targets(struct plt *plt, bool is_lazy)
{
    GArray *targets = g_array_new(false, false, sizeof(struct target));

    for (struct section section = {0}; elf_next_section(plt->elf, &section);)
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            g_str_has_suffix(section.name, ".plt") == is_lazy)
            read_section(plt, &section, is_lazy, targets);
    for (size_t i = 0; i < targets->len; i++) {
        struct target *target = &g_array_index(targets, struct target, i);

        if (!table_get(&plt->by_slot, target->slot))
            table_put(&plt->by_slot, target->slot, target);
    }
    return targets;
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

    symbol_table_add(
        plt->table,
        &(struct symbol_entry){
            .name = text, .start = start, .end = end, .binding = STB_GLOBAL, .is_unsized = true});
}

static const struct target *target_of(struct plt *plt, struct plt_stub stub)
{
    if (stub.kind != STUB_BY_SLOT)
        return stub.kind == STUB_BY_INDEX ? lazy_target(plt, stub.value) : NULL;
    if (!plt->eager && !table_get(&plt->by_slot, stub.value))
        plt->eager = read_targets(plt, false);
    return table_get(&plt->by_slot, stub.value);
}

/* Stubs are 8, 16 or 24 bytes long. Each reaches to the next. */
static void add_decoded(struct plt *plt, const struct section *section)
{
    struct cursor code = elf_section_cursor(plt->elf, *section);
    uint64_t end = section->header.sh_addr + cursor_left(&code);

    for (uint64_t address = section->header.sh_addr; cursor_left(&code); address += 8) {
        const struct target *target = target_of(plt, plt->layout->decode(code, address));

        add_stub(plt, target, address, MIN(end, address + 24));
        cursor_take(&code, 8);
    }
}

/* The stubs fill the end of the section, after a header whose size depends on the machine. */
static void add_in_order(struct plt *plt, const struct section *section)
{
    uint64_t size = plt->layout->stub_size ?: USUAL_STUB_SIZE;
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
    const struct plt_layout *layout = &architecture_of(elf->header.e_machine)->plt;
    struct plt plt = {elf, layout, table, functions, demangle, NULL, NULL, {0}, NULL};

    plt.lazy = read_targets(&plt, true);
    for (struct section section = {0}; elf_next_section(elf, &section);)
        if (is_plt(&section))
            (layout->decode ? add_decoded : add_in_order)(&plt, &section);
    table_clear(&plt.by_slot, NULL);
    g_array_unref(plt.lazy);
    g_clear_pointer(&plt.eager, g_array_unref);
    g_clear_pointer(&plt.exported, symbol_table_free);
}
