/*
 * A binary's call frame information, boiled down to one small rule for each address that is asked
 * for. It comes from .eh_frame, else from .debug_frame, else from knowing what a PLT stub is.
 * Registers have their DWARF numbers. A `struct unwind_rules` has libelf handles of its own, so it
 * needs no lock, outlives its binary, and is used by one thread at a time.
 */
#pragma once

#include <elfutils/libdw.h>

#include "arch/architecture.h"
#include "symbols/binary.h"

/* A DWARF expression. */
struct expression {
    size_t count;
    Dwarf_Op ops[];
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

struct unwind_rules;

struct unwind_rules *unwind_rules_new(struct binary *binary, const struct call_convention *calls);
void unwind_rules_free(struct unwind_rules *rules);

/*
 * The rule for an address, or NULL. `binary` is any live one with the code id of the one that
 * `rules` was made for. *continues is whether the next byte is known to have the same rule.
 */
const struct unwind_rule *unwind_rules_find(struct unwind_rules *rules, struct binary *binary,
                                            uint64_t address, bool *continues);

/* The same in a symbol of JIT code, from its jitdump. */
const struct unwind_rule *unwind_rule_in_jit(struct binary *binary, const struct symbol *symbol,
                                             const struct call_convention *calls, uint64_t address);

/* How an address came to be on a stack as a return address. */
enum return_origin {
    RETURN_FROM_CALL,   /* or we cannot tell */
    RETURN_FROM_SIGNAL, /* the kernel put it there, with the interrupted code's registers */
    RETURN_PLANTED,     /* whoever made a fiber's stack did: nothing is above it */
};

/* Tells by the code around it, which has to be read from the file. */
enum return_origin unwind_rules_origin(const struct unwind_rules *rules, struct binary *binary,
                                       uint64_t address);
