/* What 32-bit and 64-bit x86 have in common. */
#pragma once

#include "arch/notation.h"

/* A sample's numbers for the registers. */
enum {
    X86_AX,
    X86_BX,
    X86_CX,
    X86_DX,
    X86_SI,
    X86_DI,
    X86_BP,
    X86_SP,
    X86_IP,
    X86_R8 = 16,
};

extern const char *const x86_register_labels[SAMPLE_REGISTERS];

bool x86_ends_with_call(const uint8_t *code);
