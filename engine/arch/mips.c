#include "arch/notation.h"

/* clang-format off */
static const char *const labels[SAMPLE_REGISTERS] = {
    "PC", "$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$9", TEN("$1"),
    "$20", "$21", "$22", "$23", "$24", "$25", [28] = "$28", "$29", "$30", "$31",
};
/* clang-format on */

const struct architecture arch_mips = {
    .machine = EM_MIPS,
    .names = WORDS("mips*"),
    .has_own_errnos = true,
    .register_labels = labels,
};
