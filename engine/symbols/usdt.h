/* The probes that a program declares for itself, in the notes that <sys/sdt.h> writes. */
#pragma once

#include "symbols/elf_file.h"

struct usdt {
    const char *provider, *name; /* the strings are the file's */
    const char *arguments;       /* as the assembler had them: "-4@%edi 8@-24(%rbp)" */
    uint64_t address;
    uint64_t semaphore; /* the address of a counter that must be raised for it to fire; or 0 */
};

/* Of struct usdt. */
GArray *usdt_read(const struct elf_file *elf);
