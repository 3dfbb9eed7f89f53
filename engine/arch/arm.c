#include "arch/notation.h"

static const char *const labels[SAMPLE_REGISTERS] = {TEN("r"), "r10", "fp", "ip", "sp", "lr", "pc"};

const struct architecture arch_arm = {
    .machine = EM_ARM,
    .names = WORDS("arm*"),
    .has_mapping_symbols = true,
    .seccomp_name = "arm",
    .code_mode_bits = 1, /* Thumb */
    .register_labels = labels,
    .user_registers = 0xffff,
    .plt.stub_size = 12,
};
