/* perf's names for the registers of a sample, which the kernel numbers for each architecture. */
#pragma once

/* NULL if the machine (EM_*) or the number is not known. */
const char *register_label(unsigned elf_machine, unsigned number);

/* The same, fit to be a key: NULL for the two words of a wide register, which share a label. */
const char *register_name(unsigned elf_machine, unsigned number);
