#include "arch/notation.h"

/* clang-format off */
static const char *const labels[SAMPLE_REGISTERS] = {
    TEN("r"), TEN("r1"), TEN("r2"), "r30", "r31", "nip", "msr", "orig_r3", "ctr", "link", "xer", "ccr",
    "softe", "trap", "dar", "dsisr", "sier", "mmcra", "mmcr0", "mmcr1", "mmcr2", "mmcr3", "sier2",
    "sier3", "pmc1", "pmc2", "pmc3", "pmc4", "pmc5", "pmc6", "sdar", "siar",
};
/* clang-format on */

const struct architecture arch_powerpc64 = {
    .machine = EM_PPC64,
    .names = WORDS("ppc64*"),
    .name_32 = "ppc",
    .register_labels = labels,
};

const struct architecture arch_powerpc = {
    .machine = EM_PPC,
    .names = WORDS("ppc*"),
    .register_labels = labels,
};
