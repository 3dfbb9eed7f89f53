/*
 * libdw's view of an ELF file. Left to itself libdw would inflate every section, slowly, and no
 * zstd ones at all, and open whatever .gnu_debugaltlink names. So it is shown only those that
 * matter, unpacked.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

struct dwarf_file {
    struct elf_file elf;
    Dwarf *dwarf;
    GSList *unpacked; /* of GBytes */
};

/*
 * Takes one that is zeroed but for `elf`, and ends that on failure. `needed` has the sections'
 * names without ".debug_", and then NULL.
 */
bool dwarf_file_begin(struct dwarf_file *file, const char *const *needed);
void dwarf_file_end(struct dwarf_file *file);
