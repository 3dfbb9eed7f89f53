#include "symbols/elf_names.h"

#include <unistd.h>

#include "arch/architecture.h"
#include "symbols/unpack.h"

/* Where the symbols of one section go. */
struct placement {
    uint64_t base, end;
    bool is_loaded, takes_labels, is_data;
};

/* The kernel packs a module's code sections in order, and puts those of .init elsewhere. */
static struct placement place_in_module(const struct section *section, uint64_t *next)
{
    uint64_t alignment = MAX(section->header.sh_addralign, 1);
    uint64_t base = (*next + alignment - 1) / alignment * alignment;

    if (!(section->header.sh_flags & SHF_EXECINSTR) || g_str_has_prefix(section->name, ".init"))
        return (struct placement){0};
    *next = base + section->header.sh_size;
    return (struct placement){base, *next, true, true, false};
}

/* mold gives its stubs symbols, which would hide the usual names. */
static struct placement place_as_linked(const struct section *section)
{
    return (struct placement){
        .end = section->header.sh_addr + section->header.sh_size,
        .is_loaded = section->header.sh_flags & SHF_ALLOC &&
                     !(section->header.sh_flags & SHF_TLS) && !is_plt(section),
        .takes_labels = strstr(section->name, "text") || strstr(section->name, "data"),
        .is_data = !(section->header.sh_flags & SHF_EXECINSTR),
    };
}

static GArray *place_sections(const struct elf_file *elf)
{
    GArray *placements = g_array_new(false, true, sizeof(struct placement));
    uint64_t next = 0;

    g_array_set_size(placements, 1);
    for (struct section section = {0}; elf_next_section(elf, &section);) {
        struct placement placement = elf->header.e_type == ET_REL ? place_in_module(&section, &next)
                                                                  : place_as_linked(&section);

        g_array_append_val(placements, placement);
    }
    return placements;
}

/* Reading a name is a page fault more often than not. */
static bool is_label(const GElf_Sym *symbol, const char *name,
                     const struct architecture *architecture)
{
    unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);

    return GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE && visibility != STV_HIDDEN &&
           visibility != STV_INTERNAL && !(architecture->has_mapping_symbols && name[0] == '$');
}

static bool is_wanted(const GElf_Sym *symbol, const char *name, const struct placement *placement,
                      const struct architecture *architecture)
{
    return placement->is_loaded &&
           (elf_is_function(symbol) || GELF_ST_TYPE(symbol->st_info) == STT_OBJECT ||
            (placement->takes_labels && is_label(symbol, name, architecture)));
}

bool add_elf_symbols(struct symbol_table *table, const struct elf_file *elf, unsigned section_type)
{
    struct elf_symbols symbols = elf_symbols_of(elf, elf_section_of_type(elf, section_type));

    if (!symbols.count)
        return false;

    g_autoptr(GArray) placements = place_sections(elf);
    size_t text = symbol_table_add_strings(table, symbols.names, elf->file, symbols.names_offset);
    size_t before = symbol_table_count(table);
    const struct architecture *architecture = architecture_of(elf->header.e_machine);
    uint64_t mode_bits = architecture->code_mode_bits;

    symbol_table_reserve(table, symbols.count, 0);
    for (size_t i = 0; i < symbols.count; i++) {
        GElf_Sym symbol;
        const char *name = elf_symbol_at(&symbols, i, &symbol);
        size_t section = name ? elf_symbol_section(&symbols, i, &symbol) : 0;

        if (!section || section >= placements->len)
            continue;

        struct placement *placement = &g_array_index(placements, struct placement, section);
        uint64_t start =
            placement->base + (symbol.st_value & ~(elf_is_function(&symbol) ? mode_bits : 0));
        struct symbol_entry entry = {
            .name = text + symbol.st_name,
            .start = start,
            .end = symbol.st_size ? start + symbol.st_size : MAX(start, placement->end),
            .binding = GELF_ST_BIND(symbol.st_info),
            .is_unsized = !symbol.st_size,
            .is_data = placement->is_data,
        };

        if (is_wanted(&symbol, name, placement, architecture))
            symbol_table_add(table, &entry);
    }
    return symbol_table_count(table) > before;
}

bool add_mini_debug_info(struct symbol_table *table, const struct elf_file *elf)
{
    struct cursor packed = elf_section_cursor(elf, elf_section_named(elf, ".gnu_debugdata"));
    g_autoptr(GBytes) image = unpack(PACKING_XZ, cursor_bytes(&packed, cursor_left(&packed)), 0);

    if (!image)
        return false;

    struct file file = {
        .fd = memory_file((struct bytes){g_bytes_get_data(image, NULL), g_bytes_get_size(image)})};
    struct elf_file mini;

    if (file.fd < 0)
        return false;

    bool added = elf_file_begin(&mini, &file) && add_elf_symbols(table, &mini, SHT_SYMTAB);

    elf_file_end(&mini);
    close(file.fd);
    return added;
}
