/*
 * Inlined functions and source lines from DWARF. A unit, and then a function, is indexed when the
 * first address in it is asked about. For one thread at a time.
 */
#pragma once

#include "symbols/file.h"

struct debug_info;

/* alt is the file of what dwz moved out, or NULL. Returns NULL if there is no DWARF to be read. */
struct debug_info *debug_info_open(const struct file *file, const struct file *alt, bool demangle);

/* As binary_places(). */
size_t debug_info_places(struct debug_info *info, uint64_t address, bool with_lines,
                         struct source_place *places, size_t capacity);

/* The path of the .dwp package beside a file, for the caller to free; NULL if there is none. */
char *debug_info_package(const struct file *file);

/* Whether the libdw that we run with can use one. */
bool debug_info_reads_packages(void);
