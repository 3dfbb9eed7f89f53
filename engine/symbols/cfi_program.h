/*
 * The instructions of call frame information, which say how a function's frame changes as it runs,
 * boiled down to one small rule for an address. Registers have their DWARF numbers.
 */
#pragma once

#include "arch/architecture.h"

/* A DWARF expression. */
struct expression {
    uint32_t size;
    bool swap;
    bool starts_with_cfa; /* on its stack */
    uint8_t code[];
};

/* The value of `expression`, or without one a register plus an offset. */
struct location {
    const struct expression *expression;
    int32_t offset;
    uint8_t base; /* a register, or BASE_CFA */
};

enum {
    BASE_CFA = UINT8_MAX
};

/* How to get one of the caller's registers. */
struct register_rule {
    struct location location;
    uint8_t number;
    bool is_saved; /* the location is the address of the value, not the value */
};

/* Rules live until the process ends, and equal ones are one, so that they stay in the cache. */
struct unwind_rule {
    struct location cfa;
    uint8_t return_register;
    bool is_root;   /* there is no caller */
    bool is_signal; /* the caller was interrupted: its pc is not a return address */
    bool is_plain;  /* neither: all its registers, the return address too, are saved near the CFA */
    uint8_t count;
    int32_t lowest, highest;          /* of a plain rule's offsets from the CFA */
    struct register_rule registers[]; /* the others are unchanged, but sp becomes the CFA */
};

/* All that a function's entry says. */
struct cfi_program {
    uint64_t start, end;                 /* of the function */
    struct cursor initial, instructions; /* those of the common entry, and its own */
    uint64_t code_factor, data_factor, return_column;
    bool is_signal;
};

/*
 * The rule for an address in the function, or NULL if the program is malformed. *continues is
 * whether the rule holds for the next byte too.
 */
const struct unwind_rule *cfi_run(const struct cfi_program *program, uint64_t address,
                                  bool *continues);

/* The rule for code that has left the stack as the call to it did. */
const struct unwind_rule *rule_at_entry(const struct call_convention *calls);
