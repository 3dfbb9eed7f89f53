/*
 * How to unwind from each address of a binary. That comes from .eh_frame, else from knowing what a
 * PLT stub is, else from .debug_frame. A `struct unwind_rules` needs no lock, outlives its binary,
 * and is used by one thread at a time.
 */
#pragma once

#include "symbols/binary.h"
#include "symbols/cfi_program.h"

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
const struct unwind_rule *unwind_rule_in_jit(const struct symbol *symbol,
                                             const struct call_convention *calls, uint64_t address);

/* How an address came to be on a stack as a return address. */
enum return_origin {
    RETURN_FROM_CALL,       /* or we cannot tell */
    RETURN_FROM_SIGNAL,     /* the kernel put it there, with the interrupted code's registers */
    RETURN_FROM_OLD_SIGNAL, /* the same, in the convention's other layout */
    RETURN_PLANTED,         /* whoever made a fiber's stack did: nothing is above it */
};

/* Tells by the code around it, which has to be read from the file. */
enum return_origin unwind_rules_origin(const struct unwind_rules *rules, struct binary *binary,
                                       uint64_t address);
