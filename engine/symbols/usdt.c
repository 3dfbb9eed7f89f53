#include "symbols/usdt.h"

enum {
    NT_STAPSDT = 3
};

static void add_note(GArray *probes, const struct elf_file *elf, struct cursor note,
                     struct section base)
{
    size_t word = elf->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    struct usdt probe = {.address = cursor_sized(&note, word)};
    uint64_t linked_base = cursor_sized(&note, word);
    /* A tool that moves the code after linking moves this section, and leaves the notes. */
    uint64_t shift = base.scn ? base.header.sh_addr - linked_base : 0;

    probe.address += shift;
    probe.semaphore = cursor_sized(&note, word);
    probe.semaphore += probe.semaphore ? shift : 0;
    probe.provider = cursor_string(&note);
    probe.name = cursor_string(&note);
    probe.arguments = cursor_string(&note);
    if (!note.overrun)
        g_array_append_val(probes, probe);
}

GArray *usdt_read(const struct elf_file *elf)
{
    GArray *probes = g_array_new(false, false, sizeof(struct usdt));
    struct section notes = elf_section_named(elf, ".note.stapsdt");
    struct section base = elf_section_named(elf, ".stapsdt.base");
    Elf_Data *data = elf_getdata(notes.scn, NULL);
    bool swap = elf_section_cursor(elf, notes).swap;
    GElf_Nhdr header;

    for (size_t at = 0, name, content; (at = gelf_getnote(data, at, &header, &name, &content));)
        if (header.n_type == NT_STAPSDT)
            add_note(probes, elf, cursor_over((char *)data->d_buf + content, header.n_descsz, swap),
                     base);
    return probes;
}
