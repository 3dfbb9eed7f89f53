#include "python/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "python/proc.h"
#include "shim/journal.h"
#include "symbols/elf_file.h"

enum {
    MAX_CACHED = 4096
};

/* Addresses are from the start of the binary's first mapping. */
struct exports {
    uint64_t runtime, runtime_size, version;
    int least_minor;
    bool is_python, is_32_bit, has_no_symbols;
};

/* Py_Version came with 3.11. Each earlier version was the first to export one of these. */
static const struct {
    const char *name;
    int minor;
} firsts[] = {
    {"_PyRuntime", 7},
    {"PyConfig_Read", 8},
    {"PyFrame_GetCode", 9},
    {"PyModule_AddObjectRef", 10},
};

static void note_symbol(struct exports *exports, const char *name, uint64_t address, uint64_t size)
{
    if (g_str_equal(name, "_PyRuntime")) {
        exports->runtime = address;
        exports->runtime_size = size;
    } else if (g_str_equal(name, "Py_Version")) {
        exports->version = address;
    }
    exports->is_python |= g_str_equal(name, "PyEval_SaveThread");
    for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
        if (g_str_equal(name, firsts[i].name))
            exports->least_minor = MAX(exports->least_minor, firsts[i].minor);
}

static void note_symbols(struct exports *exports, const struct elf_file *elf, unsigned section_type)
{
    struct elf_symbols symbols = elf_symbols_of(elf, elf_section_of_type(elf, section_type));
    g_autoptr(GArray) segments = elf_segments(elf);
    const struct segment *first = (const struct segment *)segments->data;

    for (size_t i = 0; i < symbols.count && segments->len; i++) {
        GElf_Sym symbol;
        const char *name = elf_symbol_at(&symbols, i, &symbol);

        if (name && symbol.st_shndx != SHN_UNDEF && g_str_has_prefix(name + (*name == '_'), "Py"))
            note_symbol(exports, name, symbol.st_value - (first->address - first->offset),
                        symbol.st_size);
    }
}

/* An interpreter that can load extension modules exports its symbols. A static one need not. */
static struct exports read_exports(int fd)
{
    struct exports exports = {0};
    struct elf_file elf;

    if (elf_file_read(&elf, fd)) {
        exports.is_32_bit = elf.header.e_ident[EI_CLASS] == ELFCLASS32;
        note_symbols(&exports, &elf, SHT_DYNSYM);
        if (!elf_section_of_type(&elf, SHT_GNU_verneed).scn && !exports.runtime) {
            exports.has_no_symbols = !elf_section_of_type(&elf, SHT_SYMTAB).scn;
            note_symbols(&exports, &elf, SHT_SYMTAB);
        }
    }
    elf_file_end(&elf);
    return exports;
}

/* The process chooses what its paths lead to, so nothing is opened before it is known. */
static int open_if_mapped(const char *path, const struct mapping *map)
{
    int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
    struct stat status;

    if (handle < 0)
        return -1;
    if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_ino == map->inode) {
        g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);

        fd = open(again, O_RDONLY | O_CLOEXEC);
    }
    close(handle);
    return fd;
}

/* The first way takes root. The others miss a file that was replaced, or lies outside a chroot. */
static int open_mapped(int pid, const struct mapping *map)
{
    g_autofree char *by_range =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start, map->end);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *in_root = g_strdup_printf("/proc/%d/root%s", pid, map->path);
    const char *ways[] = {by_range, program, in_root, map->path};
    int fd = -1;

    for (size_t i = 0; i < G_N_ELEMENTS(ways) && fd < 0; i++)
        fd = open_if_mapped(ways[i], map);
    return fd;
}

static struct exports exports_of(int pid, const struct mapping *map, GHashTable *cache)
{
    int fd = open_mapped(pid, map);
    struct stat status;

    if (fd < 0)
        return (struct exports){.has_no_symbols = true};
    fstat(fd, &status);

    char *key =
        g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    const struct exports *cached = g_hash_table_lookup(cache, key);
    struct exports exports = cached ? *cached : read_exports(fd);

    if (g_hash_table_size(cache) == MAX_CACHED)
        g_hash_table_remove_all(cache);
    g_hash_table_replace(cache, key, g_memdup2(&exports, sizeof(exports)));
    close(fd);
    return exports;
}

GHashTable *runtime_cache_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* A program that embeds Python may have its own copy of a variable, which is the one in use. */
static void add_exports(struct exports *all, struct exports more, uint64_t start)
{
    if (more.runtime && !all->runtime)
        all->runtime = start + more.runtime;
    if (more.version && !all->version)
        all->version = start + more.version;
    all->runtime_size = MAX(all->runtime_size, more.runtime_size);
    all->least_minor = MAX(all->least_minor, more.least_minor);
    all->is_python |= more.is_python;
    all->is_32_bit |= more.is_32_bit;
}

static struct exports search_maps(struct runtime *runtime, const GArray *maps, GHashTable *cache)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", runtime->memory.pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    struct exports all = {0};

    for (size_t i = 0; i < maps->len; i++) {
        const struct mapping *map = &g_array_index(maps, struct mapping, i);
        const char *name = strrchr(map->path, '/') ?: "";
        bool is_library = g_str_has_prefix(name, "/libpython");

        runtime->has_shim |= g_str_has_prefix(name, "/" SHIM_FILE);
        if (map->offset || !(is_library || g_strcmp0(map->path, program) == 0))
            continue;

        struct exports exports = exports_of(runtime->memory.pid, map, cache);

        add_exports(&all, exports, map->start);
        all.has_no_symbols |= exports.has_no_symbols && strstr(name, "python");
    }
    return all;
}

enum finding runtime_find(struct runtime *runtime, int pid, GHashTable *cache)
{
    *runtime = (struct runtime){0};

    g_autoptr(GArray) maps = memory_open(&runtime->memory, pid) ? proc_maps(pid) : NULL;

    if (!maps)
        return errno == EACCES || errno == EPERM ? FOUND_NO_ACCESS : FOUND_NO_PYTHON;

    struct exports exports = search_maps(runtime, maps, cache);
    uint64_t version = exports.version ? memory_word(&runtime->memory, exports.version) : 0;

    if (!exports.is_python && !exports.runtime)
        return exports.has_no_symbols ? FOUND_NO_SYMBOLS : FOUND_NO_PYTHON;
    if (runtime->memory.is_gone)
        return FOUND_NO_PYTHON;
    if (exports.is_32_bit)
        return FOUND_32_BITS;
    runtime->address = exports.runtime;
    runtime->minor = exports.version ? (uint8_t)(version >> 16) : exports.least_minor;
    if (!exports.runtime ||
        !layout_read(&runtime->layout, runtime->minor, &runtime->memory, runtime->address))
        return runtime->memory.is_gone ? FOUND_NO_PYTHON : FOUND_OTHER_VERSION;
    layout_adjust_to_size(&runtime->layout, exports.runtime_size);
    return FOUND_PYTHON;
}

const char *finding_text(enum finding finding)
{
    static const char *const texts[] = {
        [FOUND_PYTHON] = "its interpreter has no thread that can be read",
        [FOUND_NO_PYTHON] = "it is not CPython",
        [FOUND_NO_ACCESS] = ("this user may not read its memory: use sudo, or in a container "
                             "--cap-add SYS_PTRACE"),
        [FOUND_NO_SYMBOLS] = "its interpreter is stripped of all symbols, or cannot be opened",
        [FOUND_OTHER_VERSION] = "it is not one of CPython 3.7 to 3.15",
        [FOUND_32_BITS] = "it is a 32-bit interpreter",
    };

    return texts[finding];
}
