/*
 * A binary is something that code is mapped from: an ELF file, the kernel, a module, a BPF
 * program, a process's JIT output. Getting one is cheap and touches no file; its tables are
 * loaded by the first question that needs them, and shared with every session of the process.
 *
 * A `struct binaries` and its binaries are used by one thread at a time. A binary's path goes with
 * it, but symbols, places and their strings stay valid, like code ids, until the process ends.
 */
#pragma once

#include "data/header.h"
#include "data/sideband.h"
#include "symbols/build_id.h"

struct symbol_options {
    const char *symfs, *kallsyms, *vmlinux, *build_id_dir; /* NULL: the default */
    bool no_demangle, debuginfod;
    bool is_for_saving; /* the files are copied whole, and closed at once */
};

enum binary_kind {
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_JIT, /* anonymous executable memory of one process */
    BINARY_KERNEL,
    BINARY_MODULE,
    BINARY_BPF,    /* and other code announced by a KSYMBOL record */
    BINARY_PYTHON, /* one function: the path is its source file, and offsets are line numbers */
    BINARY_OTHER,  /* [heap], [stack], devices: no code that has names */
};

/* The part that other folders read. The implementation keeps its own state after it. */
struct binary {
    enum binary_kind kind;
    const char *path; /* as perf prints it: "/usr/bin/ls", "[kernel.kallsyms]", "/tmp/perf-7.map" */
    struct build_id build_id; /* as recorded */
};

struct symbol {
    const char *name;    /* demangled unless the options say otherwise */
    uint64_t start, end; /* as binary_address() counts */
    uint8_t binding;     /* STB_* */
};

/* One level of the inlining at an address. Any of it may be unknown: NULL or 0. */
struct source_place {
    const char *function, *file;
    unsigned line;
};

struct binaries;

/* Copies options. header must outlive the result. */
struct binaries *binaries_new(const struct symbol_options *options, const struct header *header);
void binaries_free(struct binaries *binaries);

/* What is wrong with the binaries that were asked for names so far. */
void binaries_warnings(const struct binaries *binaries, GPtrArray *warnings);

/*
 * The binary behind an MMAP record, owned by `binaries`; the same file gives the same binary.
 * *offset becomes the offset within the binary at which the mapping starts: the record's own for
 * a file, and the mapping's address for the kernel, modules and JIT code, whose offsets are
 * simply addresses. `binaries` also learns of jitdump files here, from their marker mappings.
 * `started` is as for binaries_for_jit().
 */
struct binary *binaries_for_mmap(struct binaries *binaries, const struct mmap_record *mmap,
                                 bool in_kernel, uint64_t started, uint64_t *offset);

/* The JIT code of a process, given when that started: 0 if it was before the recording. */
struct binary *binaries_for_jit(struct binaries *binaries, int32_t pid, uint64_t started);

/* The same for one that was forked then, and has its parent's code besides its own. */
struct binary *binaries_for_forked_jit(struct binaries *binaries, int32_t pid, uint64_t started,
                                       struct binary *parents);

/* Frees the JIT tables of a process that has gone. Another question would load them again. */
void binaries_forget_process(struct binaries *binaries, int32_t pid);

/* Offsets within these two are addresses. */
struct binary *binaries_kernel(struct binaries *binaries); /* when no record maps it */
struct binary *binaries_for_ksymbol(struct binaries *binaries,
                                    const struct ksymbol_record *ksymbol);

/* The function that a KSYMBOL_PYTHON record names; NULL if the name is not of that form. */
struct binary *binaries_for_python(struct binaries *binaries, const char *name);

/*
 * Equal for binaries, of any session, that give the same answers: the key under which to intern
 * frames and cache unwind rules. Never 0. This may open the file.
 */
uint64_t binary_code_id(struct binary *binary);

/* The address that the binary's own tables give an offset; the offset if there are none. */
uint64_t binary_address(struct binary *binary, uint64_t offset);

/* The function at an address, or NULL. time (or NO_TIME) matters for JIT code alone. */
const struct symbol *binary_symbol(struct binary *binary, uint64_t address, uint64_t time);

/* Whether that may give another symbol for the same address at another time. */
bool binary_names_change(const struct binary *binary);

/* Whether it is a file with so many symbols that another thread had better look them up. */
bool binary_is_slow_to_name(struct binary *binary);

/* binary_symbol() of such a file by its binary_code_id(), from any thread. */
const struct symbol *code_symbol(uint64_t code_id, uint64_t address);

/*
 * Fills places with the functions at an address, innermost first: all but the last were inlined,
 * and each has the line that was executing in it. Returns how many; 0 without debug information.
 */
size_t binary_places(struct binary *binary, uint64_t address, struct source_place *places,
                     size_t capacity);

/* The same by binary_code_id(), from any thread and after the session has gone. */
size_t code_places(uint64_t code_id, uint64_t address, struct source_place *places,
                   size_t capacity);

/* Where the jitdump puts an address in a symbol of JIT code; zeros if it does not say. */
struct source_place jit_symbol_place(const struct symbol *symbol, uint64_t address);

/* code_places() without files and lines, which spares reading the line tables. */
size_t code_functions(uint64_t code_id, uint64_t address, struct source_place *places,
                      size_t capacity);

/*
 * Opens the ELF files for a reader with libelf handles of its own, such as the unwinder: the
 * verified code file (the image, for the vDSO) and its separate debug file. Each returns a
 * descriptor that the caller closes, or -1.
 */
int binary_open_code(struct binary *binary);
int binary_open_debug(struct binary *binary);

/* One place where a binary's names were looked for. */
struct attempt {
    const char *role; /* "code", "debug", "dwz", "dwp", "kallsyms", "map" or "jitdump" */
    char *path;
    const char *refusal; /* why it was of no use; NULL if it was used */

    /* Of one that was used, unless the recording carries it. */
    char *symfs_path; /* where under --symfs it would be found */
    uint64_t device, inode;
};

struct explanation {
    /* "symtab", "dynsym", "minidebuginfo", "gopclntab", "kallsyms", "jit", "record"; or NULL */
    const char *names;
    bool has_lines;
    const char *problem;    /* its warning, or NULL */
    const GArray *attempts; /* of struct attempt, in order */
};

/* The binaries that have been asked for names. One Python function stands for its file. */
const GPtrArray *binaries_in_use(const struct binaries *binaries);
struct explanation binary_explain(struct binary *binary);

/* Starts on the kernel's names, for a caller that has other work to do before it asks for one. */
void binaries_preload_kernel(struct binaries *binaries);

/* How many files this process has opened for their symbols: the proof that loading is lazy. */
uint64_t binaries_opened(void);
