#include "symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "symbols/debug_info.h"
#include "symbols/debuginfod.h"
#include "symbols/fleeting.h"
#include "symbols/shared.h"
#include "symbols/zip.h"

#define DEBUG_ROOT "/usr/lib/debug"

static const char other_build_id[] = "its build-id is not the recorded one";

/* What a file must be like to be accepted. */
struct wanted {
    const char *role;
    struct build_id id;
    const struct mmap_record *mmap; /* without an id: the file that it must be, or NULL */
    const uint32_t *checksum;       /* without an id: that of a debug link, or NULL */
    bool has_names;
    uint64_t zip_offset; /* of its mapping, if the file is an archive; else 0 */
    const char *symfs_path;
};

void elf_files_clear(struct elf_files *files)
{
    g_clear_pointer(&files->code, file_free);
    g_clear_pointer(&files->debug, file_free);
    g_clear_pointer(&files->dwz, file_free);
}

/* Stacked file systems change the device and the inode's upper bits, but keep the rest. */
static const char *why_replaced(const struct search *search, const struct file *file,
                                const struct mmap_record *mmap)
{
    bool is_same_device = file->status.st_dev == makedev(mmap->major, mmap->minor);
    bool is_same_inode = (uint32_t)mmap->inode == (uint32_t)file->status.st_ino;
    int64_t recorded = search->header->modified;
    long generation = 0;

    if (!is_same_inode && !search_is_at_home(search))
        return "it was recorded on another host, without a build-id; if this machine has the same "
               "files, pass --symfs /";
    if (!is_same_inode && mmap->inode)
        return "its inode is not the recorded one";
    if (is_same_device && mmap->generation &&
        ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)mmap->generation)
        return "its inode's generation is not the recorded one";
    if (recorded && file->status.st_mtime > recorded)
        return "it was modified after the recording";
    return NULL;
}

static uint32_t checksum_of(const struct elf_file *elf)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf->elf, &size);

    return libdeflate_crc32(0, bytes, size);
}

/* NULL if it may well be the one. */
static const char *why_another(const struct search *search, const struct wanted *wanted,
                               const struct file *file, const struct elf_file *elf)
{
    struct build_id id = elf_build_id(elf);

    if (wanted->id.size)
        return build_id_equal(&id, &wanted->id) ? NULL : other_build_id;
    if (wanted->checksum)
        return checksum_of(elf) == *wanted->checksum ? NULL : "its checksum is not the linked one";
    return wanted->mmap ? why_replaced(search, file, wanted->mmap) : NULL;
}

static bool has_names(const struct elf_file *elf)
{
    return elf_has_dwarf(elf) || elf_section_of_type(elf, SHT_SYMTAB).scn;
}

static struct file *judge(struct search *search, const struct wanted *wanted, struct file *file)
{
    struct elf_file elf;

    if (!file)
        return NULL;
    if (wanted->zip_offset && file_kind(file) != KIND_ELF && !file_unzip(file, wanted->zip_offset))
        return search_refuse(search, file, "no uncompressed member is at the mapped offset");
    if (!file_unpack(file) || !elf_file_begin(&elf, file))
        return search_refuse(search, file, "not an ELF file");

    const char *why = why_another(search, wanted, file, &elf);

    if (why)
        search_complain(search, "%s gives no names: %s", file->path, why);
    else if (wanted->has_names && !has_names(&elf))
        why = "stripped";
    elf_file_end(&elf);
    return why ? search_refuse(search, file, why)
               : search_accept(search, file, g_strdup(wanted->symfs_path));
}

/* Each of these looks only if *found is still NULL. Those with a path free it. */

static void try_path(struct search *search, const struct wanted *wanted, struct file **found,
                     char *path)
{
    if (!*found) {
        *found = judge(search, wanted, search_open(search, wanted->role, path));
        if (*found && !(*found)->is_transient)
            fleeting_spare_mount(*found);
    }
    g_free(path);
}

/* The path will lead nowhere once the process has gone. */
static void try_in_process(struct search *search, const struct wanted *wanted, struct file **found,
                           char *path)
{
    bool was_found = *found;

    try_path(search, wanted, found, path);
    if (*found && !was_found)
        (*found)->is_transient = true;
}

static void try_rooted(struct search *search, const struct wanted *wanted, struct file **found,
                       char *path)
{
    try_path(search, wanted, found, search_rooted(search, path));
    if (search->container)
        try_in_process(search, wanted, found, g_strconcat(search->container, path, NULL));
    g_free(path);
}

static void try_cache(struct search *search, const struct wanted *wanted, struct file **found,
                      const char *name)
{
    const struct build_id *ids[] = {&search->filed_as, &wanted->id};

    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        if (ids[i]->size && !*found)
            *found = judge(search, wanted, search_open_cached(search, wanted->role, ids[i], name));
}

static void try_debuginfod(struct search *search, const struct wanted *wanted, struct file **found,
                           const char *what)
{
    if (!wanted->id.size || *found || !search->options->debuginfod)
        return;

    const char *why;
    char *path = debuginfod_fetch(what, &wanted->id, &why);

    if (path)
        try_path(search, wanted, found, path);
    else
        search_skip(search, wanted->role, "debuginfod", why);
}

static char *debug_path_by_id(const struct build_id *id)
{
    g_autofree char *text = build_id_text(id);

    return id->size ? g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", text, text + 2) : NULL;
}

/* gdb's places for a debug link. */
static void try_debug_link(struct search *search, const struct wanted *wanted, struct file **found,
                           const char *path, const char *link)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *beside = g_build_filename(folder, link, NULL);

    if (!g_str_equal(beside, path))
        try_rooted(search, wanted, found, g_strdup(beside));
    try_rooted(search, wanted, found, g_build_filename(folder, ".debug", link, NULL));
    try_rooted(search, wanted, found, g_build_filename(DEBUG_ROOT, beside, NULL));
}

/* path is the recorded one, or NULL. code may have no sections. */
static struct file *find_debug(struct search *search, const char *path, const struct elf_file *code,
                               const struct build_id *id)
{
    uint32_t checksum;
    const char *link = path && code->elf ? dwelf_elf_gnu_debuglink(code->elf, &checksum) : NULL;
    g_autofree char *by_id = debug_path_by_id(id);
    g_autofree char *folder = link ? g_path_get_dirname(path) : NULL;
    g_autofree char *by_link = link ? g_build_filename(folder, ".debug", link, NULL) : NULL;
    struct wanted wanted = {.role = "debug",
                            .id = *id,
                            .checksum = link ? &checksum : NULL,
                            .has_names = true,
                            .symfs_path = by_id ? by_id : by_link};
    struct file *found = NULL;

    if (by_id)
        try_rooted(search, &wanted, &found, g_strdup(by_id));
    if (link)
        try_debug_link(search, &wanted, &found, path, link);
    try_cache(search, &wanted, &found, "debug");
    if (path && by_id) {
        try_rooted(search, &wanted, &found, g_strconcat(DEBUG_ROOT, path, ".debug", NULL));
        try_rooted(search, &wanted, &found, g_strconcat(DEBUG_ROOT, path, NULL));
    }
    /* The cache may hold the binary as it was before it was stripped. */
    if (code->elf && !has_names(code))
        try_cache(search, &wanted, &found, "elf");
    try_debuginfod(search, &wanted, &found, "debuginfo");
    return found;
}

/* The link is a path, perhaps relative to the file that has it, and then a build-id. */
static struct file *find_dwz(struct search *search, const struct file *file)
{
    struct elf_file elf;

    elf_file_begin(&elf, file);

    struct cursor link = elf_section_cursor(&elf, elf_section_named(&elf, ".gnu_debugaltlink"));
    g_autofree char *path = g_strdup(cursor_string(&link));
    struct build_id id = build_id_from_bytes(cursor_bytes(&link, cursor_left(&link)));
    g_autofree char *by_id = debug_path_by_id(&id);
    struct wanted wanted = {.role = "dwz", .id = id, .symfs_path = by_id};
    struct file *found = NULL;

    elf_file_end(&elf);
    if (!by_id)
        return NULL;

    g_autofree char *real = realpath(file->path, NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : file->path);

    try_path(search, &wanted, &found,
             g_path_is_absolute(path) ? search_rooted(search, path)
                                      : g_build_filename(folder, path, NULL));
    try_rooted(search, &wanted, &found, g_strdup(by_id));
    try_cache(search, &wanted, &found, "dwz");
    try_debuginfod(search, &wanted, &found, "debuginfo");
    return found;
}

/* libdw opens it by itself. This is for the trail, and so for bundles and advice. */
static void note_package(struct search *search, const struct file *file)
{
    const char *symfs_path = NULL;
    g_autofree char *path = debug_info_package(file);

    if (!path)
        return;
    for (size_t i = 0; i < search->attempts->len; i++)
        if (g_str_equal(g_array_index(search->attempts, struct attempt, i).path, file->path))
            symfs_path = g_array_index(search->attempts, struct attempt, i).symfs_path;

    struct file *package = search_open(search, "dwp", path);

    if (package && !debug_info_reads_packages())
        search_refuse(search, package, "libdw reads such packages only from version 0.191");
    else if (package)
        file_free(search_accept(search, package,
                                symfs_path ? g_strconcat(symfs_path, ".dwp", NULL) : NULL));
}

/* Given the code, which may be NULL, finds the rest. */
static struct elf_files complete(struct search *search, struct file *code, const char *path,
                                 const struct build_id *recorded)
{
    struct elf_files files = {.code = code};
    struct elf_file elf;
    struct build_id id = elf_file_begin(&elf, code) ? elf_build_id(&elf) : *recorded;

    if (code)
        g_clear_pointer(&search->problem, g_free);
    if (!elf_has_dwarf(&elf))
        files.debug = find_debug(search, path, &elf, &id);
    if (files.debug)
        g_clear_pointer(&search->problem, g_free);
    elf_file_end(&elf);
    if (files.debug || code) {
        files.dwz = find_dwz(search, files.debug ? files.debug : code);
        note_package(search, files.debug ? files.debug : code);
    }
    return files;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;

    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* process is its folder in /proc. */
static char *container_of(const char *process)
{
    g_autofree char *root = g_strconcat(process, "/root", NULL);
    g_autofree char *mounts = g_strconcat(process, "/ns/mnt", NULL);
    bool is_ours = is_same_file(root, "/") && is_same_file(mounts, "/proc/self/ns/mnt");

    return is_ours || !g_file_test(root, G_FILE_TEST_IS_DIR) ? NULL : g_steal_pointer(&root);
}

/* Only root may open map_files. Anyone may open what their own process runs or holds open. */
static void try_held(struct search *search, const struct wanted *wanted, struct file **found,
                     const char *link, const char *path)
{
    g_autofree char *target = g_file_read_link(link, NULL);

    if (g_strcmp0(target, path) == 0)
        try_in_process(search, wanted, found, g_strdup(link));
}

/* A process in a container, or whose file was deleted, still leads to it while it lives. */
static void try_process(struct search *search, const struct wanted *wanted, struct file **found,
                        const char *process, const struct mmap_record *mmap)
{
    g_autofree char *program = g_strconcat(process, "/exe", NULL);
    g_autofree char *descriptors = g_strconcat(process, "/fd", NULL);

    if (search->container)
        try_in_process(search, wanted, found, g_strconcat(search->container, mmap->path, NULL));
    try_in_process(search, wanted, found,
                   g_strdup_printf("%s/map_files/%" PRIx64 "-%" PRIx64, process, mmap->start,
                                   mmap->start + mmap->size));
    /* One that was deleted after it was mapped has had its name changed. */
    g_autofree char *deleted = g_strconcat(mmap->path, " (deleted)", NULL);
    const char *path = g_str_has_suffix(mmap->path, " (deleted)") ? mmap->path : deleted;
    g_autoptr(GDir) held = *found ? NULL : g_dir_open(descriptors, 0, NULL);

    try_held(search, wanted, found, program, path);
    for (const char *name; held && !*found && (name = g_dir_read_name(held));) {
        g_autofree char *link = g_build_filename(descriptors, name, NULL);

        try_held(search, wanted, found, link, path);
    }
}

static void try_fleeting(struct search *search, const struct wanted *wanted, struct file **found,
                         const char *path)
{
    g_autoptr(GSList) files = fleeting_files(path);

    for (const GSList *link = files; link; link = link->next)
        if (*found) {
            file_free(link->data);
        } else {
            search_skip(search, wanted->role, path, NULL);
            *found = judge(search, wanted, link->data);
        }
}

/* The recorder has checked it, and a copy could not pass the checks of a file without a build-id.
 */
static struct file *find_filed(struct search *search, struct wanted wanted,
                               const struct mmap_record *mmap, const char *name)
{
    struct file *code = NULL;

    search->filed_as = search_filed_id(search, mmap);
    wanted.id.size = 0;
    wanted.mmap = NULL;
    try_cache(search, &wanted, &code, name);
    if (!code)
        search->filed_as.size = 0;
    return code;
}

struct elf_files locate_file(struct search *search, const struct mmap_record *mmap)
{
    struct wanted wanted = {.role = "code",
                            .id = mmap->build_id,
                            .mmap = search->options->symfs ? NULL : mmap,
                            .zip_offset = is_zip_path(mmap->path) ? mmap->offset : 0,
                            .symfs_path = mmap->path};
    g_autofree char *cached = wanted.id.size ? symfs_cached(&wanted.id, "elf") : NULL;
    g_autofree char *process = g_strdup_printf("/proc/%" PRId32, mmap->pid);
    bool is_alive = search_is_at_home(search) && g_file_test(process, G_FILE_TEST_IS_DIR);
    bool is_identified = wanted.id.size || wanted.mmap;
    struct file *code = find_filed(search, wanted, mmap, "elf");

    g_free(search->container);
    search->container = is_alive ? container_of(process) : NULL;
    /* Unlike the file at that path, a copy cannot be written over while it is being saved. */
    if (!code && is_identified && search->options->is_for_saving)
        try_fleeting(search, &wanted, &code, mmap->path);
    try_path(search, &wanted, &code, search_rooted(search, mmap->path));
    /* Another file has that path, or may have. */
    if (cached && !code && search->problem)
        wanted.symfs_path = cached;
    try_cache(search, &wanted, &code, "elf");
    if (!code && is_alive && (wanted.id.size || mmap->inode))
        try_process(search, &wanted, &code, process, mmap);
    if (!code && is_identified)
        try_fleeting(search, &wanted, &code, mmap->path);
    try_debuginfod(search, &wanted, &code, "executable");
    return complete(search, code, mmap->path, &mmap->build_id);
}

/* Its section headers come last. */
static void *copy_own_vdso(G_GNUC_UNUSED void *unused)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    int fd = memory_file((struct bytes){(const uint8_t *)header, size});

    return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* That of a 32-bit process is not in ours. The copy has its owner, who can put anything there. */
static struct file *copy_vdso_of(struct search *search, const struct mmap_record *mmap)
{
    enum {
        LARGEST_VDSO = 1 << 20
    };
    g_autofree char *path = g_strdup_printf("/proc/%" PRId32 "/mem", mmap->pid);
    size_t size = MIN(mmap->size, LARGEST_VDSO);
    g_autofree uint8_t *image = g_malloc(size);
    struct file *memory = search_open(search, "code", path);

    if (memory && (pread(memory->fd, image, size, mmap->start) != (ssize_t)size ||
                   !file_replace(memory, (struct bytes){image, size})))
        return search_refuse(search, memory, "it cannot be read");
    return memory;
}

struct elf_files locate_vdso(struct search *search, const struct mmap_record *mmap)
{
    struct wanted wanted = {.role = "code", .id = mmap->build_id};
    g_autofree char *cached = wanted.id.size ? symfs_cached(&wanted.id, "vdso") : NULL;
    bool is_our_kernel =
        search->header->os_release ? search_is_same_release(search) : search_is_at_home(search);
    bool is_like_ours = is_our_kernel && (mmap->start > UINT32_MAX) == (sizeof(void *) == 8);

    wanted.symfs_path = cached;

    struct file *code = find_filed(search, wanted, mmap, "vdso");

    try_cache(search, &wanted, &code, "vdso");
    if (!code && (wanted.id.size || is_like_ours))
        try_path(search, &wanted, &code, g_strdup(shared_get("vdso", copy_own_vdso, NULL)));
    wanted.symfs_path = NULL;
    if (!code && is_our_kernel && search_is_at_home(search) && !search->header->modified)
        code = judge(search, &wanted, copy_vdso_of(search, mmap));
    /* That another kernel has another vDSO is no news. */
    g_clear_pointer(&search->problem, g_free);
    return complete(search, code, NULL, &mmap->build_id);
}

struct elf_files locate_among(struct search *search, char **paths, const struct build_id *id,
                              const char *symfs_path)
{
    struct wanted wanted = {.role = "code", .id = *id, .symfs_path = symfs_path};
    struct file *code = NULL;

    for (; *paths; paths++)
        try_path(search, &wanted, &code, g_strdup(*paths));
    try_cache(search, &wanted, &code, "elf");
    return complete(search, code, NULL, id);
}
