/*
 * All that is known of one binary's code. Images are shared by every session and thread, and live
 * until the process ends. The address of one is its binaries' code_id.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/debug_info.h"
#include "symbols/elf_names.h"
#include "symbols/go_table.h"
#include "symbols/locate.h"

struct python_function {
    struct symbol symbol;
    const char *file;
};

struct image {
    struct elf_files files;
    const struct file *dwarf_file; /* one of those, or NULL */
    struct go_table *go;           /* for lack of DWARF; or NULL */
    GArray *segments;              /* NULL where offsets are addresses */
    uint64_t shift;                /* from the files' addresses to the recorded ones */
    struct extent plt;
    bool demangle;
    const struct python_function *python; /* in place of all of the above */

    bool is_slow_to_name;          /* it has so many symbols that they wait for the first look-up */
    atomic_bool lacks_symbols;     /* until then */
    int unread_code, unread_debug; /* descriptors until then, in case the files are deleted */
    pthread_mutex_t symbols_lock;  /* for reading them */
    struct symbol_table *symbols;  /* or NULL */
    const char *names;

    pthread_mutex_t lock; /* for what follows, which is read when it is first needed */
    struct symbol_table *stubs;
    struct debug_info *debug_info;
    bool tried_debug_info;
};

/* A copy of a model, for a function that shared_get() calls. */
void *image_new(void *model);

/* In these two, path keeps apart binaries that have the same content and different names. */

/* One that has only these symbols, which live for good; or with NULL, nothing. */
struct image *image_of_table(const char *path, struct symbol_table *symbols, const char *names);

struct placing {
    bool in_kernel;
    /* A kernel or module: the recorded address of its symbol `landmark`, or with NULL of its 0. */
    const char *landmark;
    uint64_t address;
    /* Anything else: the offset of its executable mapping, in case only a debug file is found. */
    uint64_t code_offset;
};

/* Takes the files over. */
struct image *image_of_files(const char *path, struct elf_files files, struct placing placing,
                             bool demangle);

/* As in struct explanation. */
const char *image_names(struct image *image);

uint64_t image_address(const struct image *image, uint64_t offset);
const struct symbol *image_symbol(struct image *image, uint64_t address);
size_t image_places(struct image *image, uint64_t address, bool with_lines,
                    struct source_place *places, size_t capacity);
