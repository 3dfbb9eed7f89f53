#include "arch/notation.h"

/* clang-format off */
static const char *const labels[SAMPLE_REGISTERS] = {
    TEN("R"), "R10", "R11", "R12", "R13", "R14", "R15",
    TEN("FP"), "FP10", "FP11", "FP12", "FP13", "FP14", "FP15", "MASK", "PC",
};
/* clang-format on */

const struct architecture arch_s390 = {
    .machine = EM_S390,
    .names = WORDS("s390*"),
    .name_32 = "s390",
    .register_labels = labels,
    .plt.stub_size = 32,
};
