#include "arch/notation.h"

/* clang-format off */
static const char *const labels[SAMPLE_REGISTERS] = {
    "pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};
/* clang-format on */

const struct architecture arch_riscv = {
    .machine = EM_RISCV,
    .names = WORDS("riscv*"),
    .has_mapping_symbols = true,
    .register_labels = labels,
    .user_registers = 0xffffffff,
};
