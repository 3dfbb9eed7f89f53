/* A program or library that probes are to be set in: its functions, by the names that people use.
 */
#pragma once

#include "symbols/locate.h"

struct probe_target {
    struct elf_files files;
    struct elf_file code, debug;
    GArray *segments;
};

/* False if it is not an ELF file. Close the target in any case. */
bool probe_target_open(struct probe_target *target, const char *path);
void probe_target_close(struct probe_target *target);

/*
 * Looks for its debug file. `name` is its path as its process sees it, under the folder `root`,
 * which is NULL for ours.
 */
void probe_target_find_debug(struct probe_target *target, const char *name, const char *root);

/* Where the file holds what is loaded at an address. */
bool probe_target_offset(const struct probe_target *target, uint64_t address, uint64_t *offset);

struct probe_function {
    const char *name;   /* demangled, without a version or a suffix such as .isra.0 */
    const char *symbol; /* as it is linked */
    uint64_t address, size;
    bool is_exact;       /* the pattern is its name, and not a glob that matches it */
    bool is_old_version; /* only programs that were linked long ago call it */
    bool is_clone;       /* a copy whose parameters the compiler may have changed */
    bool is_piece;       /* not a function, but code that the compiler has split off from one */
    bool is_indirect;    /* this is the code that chooses the function as the program loads */
};

typedef void (*probe_function_visitor)(const struct probe_function *function, void *context);

/*
 * Visits the functions that match a name or a glob, linked or demangled, once for each table that
 * has them.
 */
void probe_target_functions(const struct probe_target *target, const char *pattern,
                            probe_function_visitor visit, void *context);

/* The address of the code that this processor gets for an indirect function, if we link it too. */
bool probe_target_resolve(const struct probe_target *target, const char *symbol, uint64_t *address);

/* The address of the only symbol of this name. */
bool probe_target_variable(const struct probe_target *target, const char *name, uint64_t *address);

/* Whether it defines or imports a symbol whose linked name matches a glob. */
bool probe_target_has_symbol(const struct probe_target *target, const char *glob);

/* Whether it is run, and not loaded as a library. */
bool probe_target_is_program(const struct probe_target *target);

/* The strings of the dynamic section's entries with a tag, such as DT_NEEDED. */
GPtrArray *probe_target_dynamic(const struct probe_target *target, int64_t tag);
