/*
 * All that differs from one processor to another. Each has a file in this folder that fills in one
 * `struct architecture`, and a line in the list in architecture.c. Nothing here depends on the
 * host, so any machine can read any other's recording.
 *
 * Registers are numbered in two ways. A sample has them by the kernel's numbers (asm/perf_regs.h),
 * and debug information names them by DWARF's.
 */
#pragma once

#include <elf.h>
#include <glib.h>

#include "base/cursor.h"

enum {
    SAMPLE_REGISTERS = 64,
    UNWIND_REGISTERS = 32, /* the DWARF numbers that we follow */
    SAVED_PC = UINT8_MAX,  /* these two in a signal frame's list of registers */
    SAVED_OTHER = SAVED_PC - 1,
    MAX_CALL_SIZE = 8, /* in bytes, of an instruction that calls */
    MAX_SIGRETURN_SIZE = 9,
};

/* The registers that the kernel saves on the stack before it runs a signal's handler. */
struct signal_frame {
    struct bytes sigreturn; /* the code that the handler returns to */
    unsigned offset;        /* of the registers, from sp as that code finds it */
    struct bytes registers; /* the DWARF number of each word there, or SAVED_* */
};

/* How functions call one another. Register numbers are DWARF's. */
struct call_convention {
    uint8_t word_size;
    uint8_t sp, fp;
    uint8_t return_column;  /* where unwind tables put the return address */
    bool has_link_register; /* a call leaves it there, instead of pushing it */
    bool record_tops_frame; /* the caller's sp is just above the saved fp and return address */
    uint64_t code_mask;     /* the bits above it hold a pointer's signature */

    struct bytes sample_numbers; /* of the registers, by DWARF number */
    uint8_t sample_pc;

    /* Whether the MAX_CALL_SIZE bytes before an address may end with a call. */
    bool (*ends_with_call)(const uint8_t *code);
    struct signal_frame signal;
    struct signal_frame old_signal; /* where a handler without SA_SIGINFO gets another; or zeros */
    bool vdso_means_signal;         /* a return into the vDSO from outside it is from a signal */
};

/* What a stub of the procedure linkage table jumps through. */
struct plt_stub {
    enum {
        STUB_NONE,
        STUB_BY_SLOT,  /* `value` is the address of a slot of the global offset table */
        STUB_BY_INDEX, /* or the index of a relocation in .rela.plt */
    } kind;
    uint64_t value;
};

struct plt_layout {
    struct plt_stub (*decode)(struct cursor code, uint64_t address); /* or NULL */
    unsigned glob_dat, irelative; /* with `decode`: the other relocations that fill a slot */
    unsigned stub_size;           /* without it; 0 for the usual size */
};

/* How the definition of a probe asks for a value. The lists end with NULL. */
struct probe_operands {
    const char *const *registers; /* by DWARF number */
    const char *const *arguments; /* the first integers and pointers, on entry to a function */
    const char *result;
};

struct architecture {
    unsigned machine;                  /* EM_* */
    const char *const *names;          /* patterns of what uname calls it, up to a NULL */
    const struct architecture *compat; /* that of its 32-bit processes, if we unwind those */

    const char *name_32;      /* uname's for its 32-bit processes, whose system calls differ */
    const char *seccomp_name; /* libseccomp's, unless that is uname's */
    bool has_own_errnos;      /* after ERANGE */
    uint8_t glibc_mutex_size; /* of pthread_mutex_t in a 64-bit process, unless it is the usual */
    bool has_mapping_symbols; /* labels such as $x and $d mark its code and data */
    uint8_t code_mode_bits;   /* of a function's symbol: they tell its instruction set */

    const char *const *register_labels; /* perf's SAMPLE_REGISTERS, with gaps; or NULL */
    uint64_t user_registers;            /* those to record with a copy of the stack, or 0 */

    const struct call_convention *calls; /* NULL if we cannot unwind its stacks */
    const struct probe_operands *probes; /* or NULL */
    struct plt_layout plt;
    const char *const *trap_entries; /* how the kernel's entries for interrupts begin; or NULL */
};

extern const struct architecture arch_x86_64, arch_i386, arch_arm64, arch_arm, arch_powerpc64,
    arch_powerpc, arch_s390, arch_riscv, arch_mips, arch_loongarch;

/* By EM_* number and by uname's name, which may be NULL. An unknown one is all zeros. */
const struct architecture *architecture_of(unsigned machine);
const struct architecture *architecture_named(const char *name);

/* perf's name for a register of a sample; NULL if the machine or the number is not known. */
const char *register_label(unsigned machine, unsigned number);

/* The same, fit to be a key: NULL for the two words of a wide register, which share a label. */
const char *register_name(unsigned machine, unsigned number);

/* Whether a kernel's function is an entry for interrupts: what comes before it made no call. */
bool is_trap_entry(const char *name);
