/*
 * Symbols by address. Filling a table only copies: sorting waits for the first look-up, and
 * demangling and the choice among aliases for the first look-up of that symbol. Once it is
 * filled, any thread may look things up.
 */
#pragma once

#include "symbols/file.h"

struct symbol_table;

struct symbol_table *symbol_table_new(bool demangle);
void symbol_table_free(struct symbol_table *table);

/* Makes room for so many more symbols and bytes of text. */
void symbol_table_reserve(struct symbol_table *table, size_t count, size_t text_size);

/* Copies one name, or a whole string table, and returns the position of its first byte. */
size_t symbol_table_add_text(struct symbol_table *table, const char *text, size_t size);

/* The same for a string table at an offset in a file. A large one is left there if it can be. */
size_t symbol_table_add_strings(struct symbol_table *table, struct bytes strings,
                                const struct file *file, uint64_t offset);

struct symbol_entry {
    size_t name; /* a position in the text that was added */
    uint64_t start, end;
    uint8_t binding;
    bool is_unsized; /* it ends where the next symbol starts, and at `end` at the latest */
    bool is_data;    /* it lies apart from all code */
};

void symbol_table_add(struct symbol_table *table, const struct symbol_entry *entry);

/* Moves all that was added. */
void symbol_table_shift(struct symbol_table *table, uint64_t distance);

size_t symbol_table_count(const struct symbol_table *table);

/* The symbol lives as long as the table. NULL if there is none. */
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address);
