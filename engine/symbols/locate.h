/* Finding the ELF files of a program, a library, the vDSO, a kernel or a module. */
#pragma once

#include "symbols/search.h"

/* Any may be NULL. */
struct elf_files {
    struct file *code;
    struct file *debug; /* with the symbols and DWARF that were stripped from the code */
    struct file *dwz;   /* with the DWARF that several debug files have in common */
};

void elf_files_clear(struct elf_files *files);

struct elf_files locate_file(struct search *search, const struct mmap_record *mmap);
struct elf_files locate_vdso(struct search *search, const struct mmap_record *mmap);

/* The first of the paths, which end with NULL, that has the build-id, if that is known. */
struct elf_files locate_among(struct search *search, char **paths, const struct build_id *id,
                              const char *symfs_path);
