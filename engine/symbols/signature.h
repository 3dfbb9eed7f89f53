/* What DWARF says of a function's parameters and result, at the moment when it is entered. */
#pragma once

#include "symbols/locate.h"

enum value_kind {
    VALUE_NONE, /* void */
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_POINTER,
    VALUE_STRING, /* a pointer to char */
    VALUE_FLOAT,
    VALUE_OTHER, /* a structure, or something else that does not fit in a register */
};

struct value_type {
    enum value_kind kind;
    uint64_t size; /* 0 if it is not known */
};

struct parameter {
    const char *name; /* or NULL */
    struct value_type type;
    int in_register; /* by its DWARF number, at the entry or else after the prologue; or -1 */
    bool is_constant;
    int64_t constant;
};

struct signature {
    GArray *parameters; /* in the source's order */
    struct value_type result;
    bool has_own_convention; /* it is not called as the ABI says */
    bool is_c;               /* where every small structure is returned in registers */
    bool is_also_inlined;
};

struct signatures;

/* NULL without DWARF. The files must outlive it. */
struct signatures *signatures_open(const struct elf_files *files);
void signatures_free(struct signatures *signatures);

/* Of the function that starts at an address, valid until the next call; or NULL. */
const struct signature *signature_at(struct signatures *signatures, uint64_t address);
