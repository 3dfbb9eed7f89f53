#include "symbols/probe_target.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>

#include "symbols/demangle.h"
#include "symbols/libiberty.h"

enum {
    VERSION_IS_HIDDEN = 0x8000
};

bool probe_target_open(struct probe_target *target, const char *path)
{
    *target = (struct probe_target){.files.code = file_open(path)};
    if (!elf_file_begin(&target->code, target->files.code))
        return false;
    target->segments = elf_segments(&target->code);
    return true;
}

void probe_target_close(struct probe_target *target)
{
    g_clear_pointer(&target->segments, g_array_unref);
    elf_file_end(&target->code);
    elf_file_end(&target->debug);
    elf_files_clear(&target->files);
}

static bool is_same_file(const struct file *a, const struct file *b)
{
    return a && a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

/* Another build's debug file would put probes in the middle of instructions. */
static void find_debug_under(struct probe_target *target, const char *name, const char *root)
{
    struct symbol_options options = {.symfs = root};
    struct header no_recording = {0};
    struct search *search = search_new(&options, &no_recording);
    struct mmap_record mapping = {.path = name, .build_id = elf_build_id(&target->code)};
    struct elf_files found = locate_file(search, &mapping);

    if (mapping.build_id.size || is_same_file(found.code, target->files.code)) {
        target->files.debug = g_steal_pointer(&found.debug);
        if (!target->files.dwz)
            target->files.dwz = g_steal_pointer(&found.dwz);
    }
    elf_files_clear(&found);
    search_free(search);
}

void probe_target_find_debug(struct probe_target *target, const char *name, const char *root)
{
    find_debug_under(target, name, root);
    if (root && !target->files.debug)
        find_debug_under(target, name, NULL);
    elf_file_begin(&target->debug, target->files.debug);
}

bool probe_target_offset(const struct probe_target *target, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < target->segments->len; i++) {
        const struct segment *segment = &g_array_index(target->segments, struct segment, i);

        *offset = address - segment->address + segment->offset;
        if (address - segment->address < segment->size)
            return true;
    }
    return false;
}

/* Where a suffix of the compiler's begins; or the end. Go's dots are part of its names. */
static size_t length_without_suffix(const char *name)
{
    static const char *const suffixes[] = {".constprop.", ".isra.",   ".lto_priv.",    ".llvm.",
                                           ".__uniq.",    ".argprom", ".specialized.", "@"};
    size_t length = strlen(name);

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && strpbrk(name, ".@"); i++) {
        const char *suffix = strstr(name, suffixes[i]);

        if (suffix)
            length = MIN(length, (size_t)(suffix - name));
    }
    return length;
}

static bool is_piece(const char *name)
{
    return g_str_has_suffix(name, ".cold") || strstr(name, ".cold.") || strstr(name, ".part.") ||
           strstr(name, ".__part.");
}

/* Takes out the likes of [abi:cxx11], which nobody wrote. */
static char *without_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
    return name;
}

static void visit_if_matches(struct probe_function function, const char *pattern,
                             probe_function_visitor visit, void *context)
{
    size_t length =
        function.is_piece ? strlen(function.symbol) : length_without_suffix(function.symbol);
    const char *suffix = function.symbol + length;
    g_autofree char *linked = g_strndup(function.symbol, length);
    g_autofree char *demangled = function.is_piece ? g_strdup(linked) : demangle(linked);
    g_autofree char *name = without_abi_tags(g_strdup(demangled));
    g_autofree char *overload =
        strchr(pattern, '(') ? cplus_demangle(linked, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) : NULL;

    function.name = name;
    function.symbol = linked;
    function.is_clone = suffix[0] == '.';
    function.is_old_version |= suffix[0] == '@' && suffix[1] != '@';
    function.is_exact = g_str_equal(pattern, name) || g_str_equal(pattern, demangled) ||
                        g_str_equal(pattern, linked) || g_strcmp0(pattern, overload) == 0;
    if (function.is_exact || fnmatch(pattern, name, 0) == 0)
        visit(&function, context);
}

struct symbol_source {
    const struct elf_file *elf;
    unsigned type;
};

enum {
    SOURCE_COUNT = 3
};

static struct symbol_source source_at(const struct probe_target *target, size_t index)
{
    const struct symbol_source sources[SOURCE_COUNT] = {
        {&target->code, SHT_DYNSYM}, {&target->code, SHT_SYMTAB}, {&target->debug, SHT_SYMTAB}};

    return sources[index];
}

static struct elf_symbols symbols_of(struct symbol_source source)
{
    return elf_symbols_of(source.elf, elf_section_of_type(source.elf, source.type));
}

static void visit_source(struct symbol_source source, const char *pattern,
                         probe_function_visitor visit, void *context)
{
    struct elf_symbols symbols = symbols_of(source);
    Elf_Data *versions = elf_getdata(elf_section_of_type(source.elf, SHT_GNU_versym).scn, NULL);

    for (size_t i = 0; i < symbols.count; i++) {
        GElf_Sym symbol;
        GElf_Versym version = 0;
        const char *name = elf_symbol_at(&symbols, i, &symbol);

        if (!name || !elf_is_function(&symbol))
            continue;
        if (source.type == SHT_DYNSYM)
            gelf_getversym(versions, (int)i, &version);
        visit_if_matches(
            (struct probe_function){.symbol = name,
                                    .address = symbol.st_value,
                                    .size = symbol.st_size,
                                    .is_old_version = version & VERSION_IS_HIDDEN,
                                    .is_piece = is_piece(name),
                                    .is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC},
            pattern, visit, context);
    }
}

void probe_target_functions(const struct probe_target *target, const char *pattern,
                            probe_function_visitor visit, void *context)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        visit_source(source_at(target, i), pattern, visit, context);
}

bool probe_target_resolve(const struct probe_target *target, const char *symbol, uint64_t *address)
{
    void *library = dlopen(target->files.code->path, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *own = NULL, *holder = NULL;
    Dl_info info;

    if (!library)
        return false;

    void *code = dlsym(library, symbol);
    bool is_inside = code && dlinfo(library, RTLD_DI_LINKMAP, &own) == 0 &&
                     dladdr1(code, &info, (void **)&holder, RTLD_DL_LINKMAP) && holder == own;

    if (is_inside)
        *address = (uintptr_t)code - own->l_addr;
    dlclose(library);
    return is_inside;
}

bool probe_target_variable(const struct probe_target *target, const char *name, uint64_t *address)
{
    bool is_found = false;

    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        struct elf_symbols symbols = symbols_of(source_at(target, i));
        GElf_Sym symbol;

        for (size_t j = 0; j < symbols.count; j++) {
            if (g_strcmp0(elf_symbol_at(&symbols, j, &symbol), name) != 0 ||
                symbol.st_shndx == SHN_UNDEF)
                continue;
            if (is_found && *address != symbol.st_value)
                return false;
            is_found = true;
            *address = symbol.st_value;
        }
    }
    return is_found;
}

bool probe_target_has_symbol(const struct probe_target *target, const char *glob)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        struct elf_symbols symbols = symbols_of(source_at(target, i));
        GElf_Sym symbol;

        for (size_t j = 0; j < symbols.count; j++) {
            const char *name = elf_symbol_at(&symbols, j, &symbol);

            if (name && GELF_ST_TYPE(symbol.st_info) != STT_FILE && fnmatch(glob, name, 0) == 0)
                return true;
        }
    }
    return false;
}

/* A library that can also be run, as libc can, has a name for others to link it by. */
bool probe_target_is_program(const struct probe_target *target)
{
    g_autoptr(GPtrArray) link_names = probe_target_dynamic(target, DT_SONAME);

    return target->code.header.e_type == ET_EXEC ||
           (elf_section_named(&target->code, ".interp").scn && link_names->len == 0);
}

GPtrArray *probe_target_dynamic(const struct probe_target *target, int64_t tag)
{
    struct section section = elf_section_of_type(&target->code, SHT_DYNAMIC);
    Elf_Data *data = elf_getdata(section.scn, NULL);
    GPtrArray *strings = g_ptr_array_new();
    GElf_Dyn entry;

    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        char *text = entry.d_tag == tag
                         ? elf_strptr(target->code.elf, section.header.sh_link, entry.d_un.d_val)
                         : NULL;

        if (text)
            g_ptr_array_add(strings, text);
    }
    return strings;
}
