#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>
#include <unistd.h>

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static bool begin(struct elf_file *elf, int fd, Elf_Cmd how)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_libelf);
    *elf = (struct elf_file){.elf = fd < 0 ? NULL : elf_begin(fd, how, NULL)};
    if (!gelf_getehdr(elf->elf, &elf->header) ||
        elf_getshdrstrndx(elf->elf, &elf->section_names) != 0)
        elf_file_end(elf);
    return elf->elf;
}

bool elf_file_map(struct elf_file *elf, int fd)
{
    return begin(elf, fd, ELF_C_READ_MMAP_PRIVATE);
}

bool elf_file_begin(struct elf_file *elf, const struct file *file)
{
    return elf_file_adopt(elf, file, file_reopen(file));
}

bool elf_file_adopt(struct elf_file *elf, const struct file *file, int fd)
{
    if (elf_file_map(elf, fd) && elf_cntl(elf->elf, ELF_C_FDREAD) != 0)
        elf_file_end(elf);
    if (fd >= 0)
        close(fd);
    elf->file = file;
    return elf->elf;
}

bool elf_file_read(struct elf_file *elf, int fd)
{
    return begin(elf, fd, ELF_C_READ);
}

void elf_file_end(struct elf_file *elf)
{
    elf_end(elf->elf);
    elf->elf = NULL;
}

static struct section describe(const struct elf_file *elf, Elf_Scn *scn)
{
    struct section section = {.scn = scn};

    if (!scn || !gelf_getshdr(scn, &section.header))
        return (struct section){.name = ""};
    section.name = elf_strptr(elf->elf, elf->section_names, section.header.sh_name);
    if (!section.name)
        section.name = "";
    return section;
}

bool elf_next_section(const struct elf_file *elf, struct section *section)
{
    *section = describe(elf, elf_nextscn(elf->elf, section->scn));
    return section->scn;
}

struct section elf_section_named(const struct elf_file *elf, const char *name)
{
    struct section section = {0};

    while (elf_next_section(elf, &section))
        if (section.header.sh_type != SHT_NOBITS && g_str_equal(section.name, name))
            break;
    return section;
}

struct section elf_section_of_type(const struct elf_file *elf, unsigned type)
{
    struct section section = {0};

    while (elf_next_section(elf, &section))
        if (section.header.sh_type == type)
            break;
    return section;
}

struct section elf_section_at(const struct elf_file *elf, size_t index)
{
    return describe(elf, elf_getscn(elf->elf, index));
}

struct cursor elf_section_cursor(const struct elf_file *elf, struct section section)
{
    Elf_Data *data = elf_rawdata(section.scn, NULL);
    bool is_big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB;

    if (!data || !data->d_buf)
        return (struct cursor){0};
    return cursor_over(data->d_buf, data->d_size, is_big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN));
}

struct build_id elf_build_id(const struct elf_file *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf->elf, &bytes);

    return build_id_from_bytes(size > 0 ? (struct bytes){bytes, size} : (struct bytes){0});
}

bool elf_has_dwarf(const struct elf_file *elf)
{
    return elf_section_named(elf, ".debug_info").scn || elf_section_named(elf, ".zdebug_info").scn;
}

/* The files that `perf inject --jit` writes may have sections alone. */
static void add_sections_as_segments(const struct elf_file *elf, GArray *segments)
{
    for (struct section section = {0}; elf_next_section(elf, &section);) {
        const GElf_Shdr *header = &section.header;
        struct segment segment = {header->sh_offset, header->sh_addr, header->sh_size, true};

        if (header->sh_flags & SHF_EXECINSTR)
            g_array_append_val(segments, segment);
    }
}

GArray *elf_segments(const struct elf_file *elf)
{
    GArray *segments = g_array_new(false, false, sizeof(struct segment));
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(elf->elf, i, &header); i++) {
        struct segment segment = {header.p_offset, header.p_vaddr, header.p_filesz,
                                  header.p_flags & PF_X};

        if (header.p_type == PT_LOAD)
            g_array_append_val(segments, segment);
    }
    if (!segments->len)
        add_sections_as_segments(elf, segments);
    return segments;
}

static Elf_Data *wide_indexes_of(const struct elf_file *elf, struct section symbols)
{
    struct section section = elf_section_of_type(elf, SHT_SYMTAB_SHNDX);

    return section.header.sh_link == elf_ndxscn(symbols.scn) ? elf_getdata(section.scn, NULL)
                                                             : NULL;
}

struct elf_symbols elf_symbols_of(const struct elf_file *elf, struct section section)
{
    Elf_Data *data = elf_getdata(section.scn, NULL);
    struct section strings = elf_section_at(elf, section.header.sh_link);
    struct cursor text = elf_section_cursor(elf, strings);
    struct bytes names = cursor_bytes(&text, cursor_left(&text));

    if (!data || !data->d_buf || !names.size || names.data[names.size - 1] != '\0')
        return (struct elf_symbols){0};

    bool is_64_bit = data->d_type == ELF_T_SYM && gelf_getclass(elf->elf) == ELFCLASS64;

    return (struct elf_symbols){data,
                                is_64_bit,
                                wide_indexes_of(elf, section),
                                names,
                                strings.header.sh_offset,
                                data->d_size / gelf_fsize(elf->elf, ELF_T_SYM, 1, EV_CURRENT)};
}

size_t elf_wide_section(const struct elf_symbols *symbols, size_t index)
{
    Elf32_Word wide = 0;

    gelf_getsymshndx(symbols->data, symbols->wide_indexes, index, &(GElf_Sym){0}, &wide);
    return wide;
}

struct build_id build_id_of_file(const char *path)
{
    struct file *file = file_open(path);
    struct elf_file elf = {0};
    struct build_id id = {0};

    if (file && file_unpack(file) && elf_file_begin(&elf, file))
        id = elf_build_id(&elf);
    elf_file_end(&elf);
    file_free(file);
    return id;
}
