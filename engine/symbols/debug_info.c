#include "symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "base/table.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_file.h"
#include "symbols/ranges.h"

enum {
    DEEPEST = 256 /* nesting, of entries and of inlining */
};

/* The whole file, a unit, a function, or one inlined call. */
struct scope {
    Dwarf_Die die;
    const char *name;     /* once asked for */
    GArray *children;     /* of struct scope; NULL until it is indexed */
    struct ranges ranges; /* of the children, whose indexes are the items */
};

struct debug_info {
    struct dwarf_file own, alt;
    struct scope root;
    bool demangle, has_package;
    struct table paths; /* absolute, by the address of libdw's relative one */
};

char *debug_info_package(const struct file *file)
{
    g_autofree char *real = realpath(file->path, NULL);
    g_autofree char *path = real ? g_strconcat(real, ".dwp", NULL) : NULL;

    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

bool debug_info_reads_packages(void)
{
    return strverscmp(dwfl_version(NULL), "0.191") >= 0;
}

/* libdw looks for a package beside the file that a descriptor leads to, if there is one. */
static bool begin_dwarf(struct dwarf_file *dwarf, const struct file *file, bool with_package)
{
    static const char *const needed[] = {"info",     "abbrev", "str",    "str_offsets", "line",
                                         "line_str", "addr",   "ranges", "rnglists",    NULL};
    int fd = with_package ? file_reopen(file) : -1;
    bool is_begun =
        (with_package ? elf_file_map(&dwarf->elf, fd) : elf_file_begin(&dwarf->elf, file)) &&
        dwarf_file_begin(dwarf, needed);

    if (fd >= 0) {
        elf_cntl(dwarf->elf.elf, ELF_C_FDDONE);
        close(fd);
    }
    return is_begun;
}

struct debug_info *debug_info_open(const struct file *file, const struct file *alt, bool demangle)
{
    g_autofree char *package = debug_info_reads_packages() ? debug_info_package(file) : NULL;
    struct debug_info info = {.demangle = demangle, .has_package = package};

    if (!begin_dwarf(&info.own, file, info.has_package))
        return NULL;
    if (begin_dwarf(&info.alt, alt, false))
        dwarf_setalt(info.own.dwarf, info.alt.dwarf);
    return g_memdup2(&info, sizeof(info));
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* Without following references, which from a unit lead to its .dwo file. */
static const char *own_string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

/* Linkers leave the ranges of discarded code at or near 0, or at the very top. */
static void add_child(struct scope *parent, Dwarf_Die *die)
{
    size_t before = parent->ranges.count;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            ranges_add(&parent->ranges, start, end, parent->children->len, 0);
    if (parent->ranges.count > before)
        g_array_append_vals(parent->children, &(struct scope){.die = *die}, 1);
}

/* Functions are defined in namespaces, in types, and in other functions. */
static bool may_hold(int container, int wanted)
{
    switch (container) {
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_subprogram:
        return wanted == DW_TAG_subprogram;
    default:
        return false;
    }
}

static void add_descendants(struct scope *scope, Dwarf_Die *parent, int wanted, unsigned depth)
{
    Dwarf_Die die;

    if (depth == DEEPEST || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        if (tag == wanted)
            add_child(scope, &die);
        if (may_hold(tag, wanted))
            add_descendants(scope, &die, wanted, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* By their own ranges, because clang writes no .debug_aranges. */
static void add_units(struct scope *root, Dwarf *dwarf)
{
    Dwarf_Die die;

    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_child(root, &die);
}

/* libdw would open whatever a unit names, and wait for ever on a FIFO. */
static bool may_open_split(const struct debug_info *info, Dwarf_Die *unit)
{
    const char *name =
        own_string_of(unit, DW_AT_dwo_name) ?: own_string_of(unit, DW_AT_GNU_dwo_name);
    const char *folder = own_string_of(unit, DW_AT_comp_dir);

    if (!name)
        return false;

    g_autofree char *path =
        g_build_filename(folder && !g_path_is_absolute(name) ? folder : "", name, NULL);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           (info->has_package && !g_file_test(path, G_FILE_TEST_EXISTS));
}

/* With -gsplit-dwarf the functions are in a .dwo file, or a package of those. */
static void add_functions(const struct debug_info *info, struct scope *unit)
{
    Dwarf_Die split = {0};

    if (may_open_split(info, &unit->die))
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    add_descendants(unit, split.addr ? &split : &unit->die, DW_TAG_subprogram, 0);
}

/* Level 0 is the root, 1 a unit, 2 a function. */
static struct scope *child_at(struct debug_info *info, struct scope *scope, size_t level,
                              uint64_t address)
{
    if (!scope->children) {
        scope->children = g_array_new(false, false, sizeof(struct scope));
        if (level == 0)
            add_units(scope, info->own.dwarf);
        else if (level == 1)
            add_functions(info, scope);
        else
            add_descendants(scope, &scope->die, DW_TAG_inlined_subroutine, 0);
        ranges_sort(&scope->ranges);
        ranges_link(&scope->ranges);
    }

    const struct range *range = ranges_find(&scope->ranges, address);

    return range ? &g_array_index(scope->children, struct scope, range->item) : NULL;
}

static const char *function_name(const struct debug_info *info, struct scope *scope)
{
    if (scope->name)
        return scope->name;

    const char *linkage = string_of(&scope->die, DW_AT_linkage_name);

    if (!linkage)
        linkage = string_of(&scope->die, DW_AT_MIPS_linkage_name);
    scope->name = !linkage         ? string_of(&scope->die, DW_AT_name)
                  : info->demangle ? demangle(linkage)
                                   : linkage;
    return scope->name;
}

/* Before DWARF 5, and in some of it, paths are relative to where the unit was compiled. */
static const char *full_path(struct debug_info *info, struct scope *unit, const char *path)
{
    if (!path || g_path_is_absolute(path))
        return path;

    char *full = table_get(&info->paths, (uintptr_t)path);

    if (!full) {
        const char *folder = own_string_of(&unit->die, DW_AT_comp_dir);
        bool is_needed = folder && !g_str_has_prefix(path, folder);

        full = is_needed ? g_build_filename(folder, path, NULL) : g_strdup(path);
        table_put(&info->paths, (uintptr_t)path, full);
    }
    return full;
}

static void find_line(struct debug_info *info, struct scope *unit, uint64_t address,
                      struct source_place *place)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;

    if (line && dwarf_lineno(line, &number) == 0) {
        place->file = full_path(info, unit, dwarf_linesrc(line, NULL, NULL));
        place->line = MAX(number, 0);
    }
}

static void find_call_line(struct debug_info *info, struct scope *unit, struct scope *call,
                           struct source_place *place)
{
    Dwarf_Word file, line;
    Dwarf_Files *files;
    Dwarf_Die holder;

    if (number_of(&call->die, DW_AT_call_line, &line))
        place->line = line;
    if (number_of(&call->die, DW_AT_call_file, &file) &&
        dwarf_diecu(&call->die, &holder, NULL, NULL) &&
        dwarf_getsrcfiles(&holder, &files, NULL) == 0)
        place->file = full_path(info, unit, dwarf_filesrc(files, file, NULL, NULL));
}

size_t debug_info_places(struct debug_info *info, uint64_t address, bool with_lines,
                         struct source_place *places, size_t capacity)
{
    struct scope *path[DEEPEST] = {&info->root};
    size_t depth = 1;

    while (depth < DEEPEST && depth < capacity + 2 &&
           (path[depth] = child_at(info, path[depth - 1], depth - 1, address)))
        depth++;
    if (depth == 1 || !capacity)
        return 0;

    /* A unit of assembly has lines but no functions. */
    size_t count = MAX(depth - 2, 1);

    for (size_t i = 0; i < count; i++) {
        size_t level = depth - 1 - i;

        places[i] =
            (struct source_place){level > 1 ? function_name(info, path[level]) : NULL, 0, 0};
        if (with_lines && i == 0)
            find_line(info, path[1], address, &places[i]);
        else if (with_lines)
            find_call_line(info, path[1], path[level + 1], &places[i]);
    }
    return count;
}
