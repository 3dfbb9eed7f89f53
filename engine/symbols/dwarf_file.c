#include "symbols/dwarf_file.h"

#include "symbols/unpack.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static GBytes *unpack_section(const struct elf_file *elf, struct section section)
{
    GElf_Chdr header;

    if (!gelf_getchdr(section.scn, &header))
        return NULL;

    struct cursor packed = elf_section_cursor(elf, section);

    cursor_take(&packed, gelf_fsize(elf->elf, ELF_T_CHDR, 1, EV_CURRENT));
    return unpack(header.ch_type == ELFCOMPRESS_ZSTD ? PACKING_ZSTD : PACKING_ZLIB,
                  cursor_bytes(&packed, cursor_left(&packed)), header.ch_size);
}

static void set_content(Elf_Data *data, GBytes *content)
{
    data->d_buf = (void *)g_bytes_get_data(content, &data->d_size);
    data->d_type = ELF_T_BYTE;
}

static bool replace_by_unpacked(struct dwarf_file *file, struct section *section)
{
    GBytes *plain = unpack_section(&file->elf, *section);

    if (!plain)
        return false;
    file->unpacked = g_slist_prepend(file->unpacked, plain);
    set_content(elf_getdata(section->scn, NULL), plain);
    set_content(elf_rawdata(section->scn, NULL), plain);
    section->header.sh_flags &= ~SHF_COMPRESSED;
    return true;
}

static bool is_needed(const char *name, const char *const *needed)
{
    return (g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_")) &&
           g_strv_contains(needed, strchr(name, '_') + 1);
}

bool dwarf_file_begin(struct dwarf_file *file, const char *const *needed)
{
    for (struct section section = {0}; elf_next_section(&file->elf, &section);) {
        bool is_packed = section.header.sh_flags & SHF_COMPRESSED;

        if (section.header.sh_type != SHT_PROGBITS)
            continue;
        if (!is_needed(section.name, needed) || (is_packed && !replace_by_unpacked(file, &section)))
            section.header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section.scn, &section.header);
    }
    file->dwarf = file->elf.elf ? dwarf_begin_elf(file->elf.elf, DWARF_C_READ, NULL) : NULL;
    if (!file->dwarf)
        dwarf_file_end(file);
    return file->dwarf;
}

void dwarf_file_end(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_file_end(&file->elf);
    g_slist_free_full(file->unpacked, (GDestroyNotify)g_bytes_unref);
    *file = (struct dwarf_file){0};
}
