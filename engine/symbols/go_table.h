/*
 * The table by which a Go program's runtime prints its own stacks: names, inlined calls, files and
 * lines. Stripping leaves it. This reads those of Go 1.18 and later, as runtime/symtab.go has them.
 */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

struct go_table;

/* NULL if the file has none. */
struct go_table *go_table_open(const struct file *file);
void go_table_free(struct go_table *table);

void go_table_add_symbols(const struct go_table *table, struct symbol_table *symbols);

/* As binary_places(), from any thread. The strings last as long as the table. */
size_t go_table_places(const struct go_table *table, uint64_t address, struct source_place *places,
                       size_t capacity);
