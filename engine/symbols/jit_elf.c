/* libdw reads call frame information only from ELF files, so a jitdump's gets wrapped in one. */
#include <elf.h>

#include "symbols/file.h"
#include "symbols/jit_table.h"

#define SECTION_NAMES "\0.eh_frame"

struct wrapper {
    Elf64_Ehdr header;
    Elf64_Shdr null, names_header, frames_header;
    char names[sizeof(SECTION_NAMES)];
};

/*
 * The first entry after the CIE says how far its code is from itself. Compilers disagree on where
 * the two lie, so the section is put wherever that makes the code start at its symbol.
 */
static uint64_t address_of_frames(struct bytes eh_frame, uint64_t code)
{
    struct cursor at = cursor_over(eh_frame.data, eh_frame.size, false);

    cursor_take(&at, cursor_u32(&at));
    cursor_take(&at, 8); /* the entry's length and CIE */

    uint64_t position = at.at - eh_frame.data;

    return code - (int32_t)cursor_u32(&at) - position;
}

int jit_open_frames(const struct jit_code *code, unsigned machine)
{
    struct bytes eh_frame = code->frames;

    if (!eh_frame.size)
        return -1;

    struct wrapper wrapper = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                               G_BYTE_ORDER == G_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_machine = machine,
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct wrapper, null),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .names_header = {.sh_type = SHT_STRTAB,
                         .sh_offset = offsetof(struct wrapper, names),
                         .sh_size = sizeof(SECTION_NAMES)},
        .frames_header = {.sh_name = 1,
                          .sh_type = SHT_PROGBITS,
                          .sh_addr = address_of_frames(eh_frame, code->symbol.start),
                          .sh_offset = sizeof(wrapper),
                          .sh_size = eh_frame.size},
        .names = SECTION_NAMES,
    };
    g_autoptr(GByteArray) image = g_byte_array_new();

    g_byte_array_append(image, (const uint8_t *)&wrapper, sizeof(wrapper));
    g_byte_array_append(image, eh_frame.data, eh_frame.size);
    return memory_file((struct bytes){image->data, image->len});
}
