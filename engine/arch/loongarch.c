#include "arch/notation.h"

const struct architecture arch_loongarch = {
    .machine = EM_LOONGARCH,
    .names = WORDS("loongarch*"),
};
