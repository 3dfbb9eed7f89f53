/* An ELF file that is open for reading: its sections, its identity and its symbols as they are. */
#pragma once

#include <gelf.h>

#include "symbols/file.h"

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    size_t section_names;
    const struct file *file; /* or NULL */
};

/* False if file is NULL, gone or not ELF, which leaves one with no sections. */
bool elf_file_begin(struct elf_file *elf, const struct file *file);

/* The same by what file_reopen() gave earlier, which this closes. */
bool elf_file_adopt(struct elf_file *elf, const struct file *file, int fd);

/* The same by a descriptor, which stays the caller's and must stay open. */
bool elf_file_map(struct elf_file *elf, int fd);

/* The same without a mapping, which an overwritten file makes unsafe. fd stays the caller's. */
bool elf_file_read(struct elf_file *elf, int fd);

void elf_file_end(struct elf_file *elf);

struct section {
    Elf_Scn *scn; /* NULL: there is no such section */
    GElf_Shdr header;
    const char *name;
};

/* Steps a zeroed section through all of them. */
bool elf_next_section(const struct elf_file *elf, struct section *section);

/* Sections that have no content in this file do not count. */
struct section elf_section_named(const struct elf_file *elf, const char *name);
struct section elf_section_of_type(const struct elf_file *elf, unsigned type);
struct section elf_section_at(const struct elf_file *elf, size_t index);

/* In the file's byte order. Empty if there is no such section. */
struct cursor elf_section_cursor(const struct elf_file *elf, struct section section);

struct build_id elf_build_id(const struct elf_file *elf);
bool elf_has_dwarf(const struct elf_file *elf);

/* The parts of the file that get loaded. */
struct segment {
    uint64_t offset, address, size;
    bool executable;
};

GArray *elf_segments(const struct elf_file *elf);

/* A walk over a SHT_SYMTAB or SHT_DYNSYM section. */
struct elf_symbols {
    Elf_Data *data;
    bool is_64_bit;
    Elf_Data *wide_indexes; /* of their sections, if there are over 65,279; or NULL */
    struct bytes names;
    uint64_t names_offset; /* in the file */
    size_t count;
};

struct elf_symbols elf_symbols_of(const struct elf_file *elf, struct section section);

/* Returns the symbol's name; NULL if it has none, or there is no such symbol. */
static inline const char *elf_symbol_at(const struct elf_symbols *symbols, size_t index,
                                        GElf_Sym *symbol)
{
    if (index >= symbols->count)
        return NULL;
    /* libelf has put those in our byte order, and a compiler has half a million. */
    if (symbols->is_64_bit)
        memcpy(symbol, (const char *)symbols->data->d_buf + index * sizeof(*symbol),
               sizeof(*symbol));
    else if (!gelf_getsym(symbols->data, index, symbol))
        return NULL;
    if (!symbol->st_name || symbol->st_name >= symbols->names.size)
        return NULL;
    return (const char *)symbols->names.data + symbol->st_name;
}

/* For a symbol whose st_shndx is SHN_XINDEX. */
size_t elf_wide_section(const struct elf_symbols *symbols, size_t index);

/* The index of the section that holds that symbol; 0 if it is absolute, common or undefined. */
static inline size_t elf_symbol_section(const struct elf_symbols *symbols, size_t index,
                                        const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_XINDEX)
        return elf_wide_section(symbols, index);
    return symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx : 0;
}

static inline bool elf_is_function(const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);

    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF;
}

/* The build-id of the file at a path, which may be compressed. */
struct build_id build_id_of_file(const char *path);
