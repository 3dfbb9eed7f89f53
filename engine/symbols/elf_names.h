/* What an ELF file has to put in a symbol table. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

/*
 * Each returns whether the file had any of that kind. The code of a kernel module gets the
 * addresses that it would have if it were loaded at 0.
 */
bool add_elf_symbols(struct symbol_table *table, const struct elf_file *elf, unsigned section_type);
bool add_mini_debug_info(struct symbol_table *table, const struct elf_file *elf);

/* Whether a section holds stubs that call through the global offset table. */
bool is_plt(const struct section *section);

/* The addresses from the first stub to the end of the last. */
struct extent {
    uint64_t start, end;
};

struct extent plt_extent(const struct elf_file *elf);

/* Names the stubs "target@plt". `functions` names the targets that are chosen at run time. */
void add_plt_stubs(struct symbol_table *table, const struct elf_file *elf,
                   struct symbol_table *functions, bool demangle);
