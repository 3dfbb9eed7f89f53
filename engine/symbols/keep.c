#include "symbols/keep.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/copy.h"
#include "base/place.h"
#include "symbols/cache.h"
#include "symbols/debug_info.h"
#include "symbols/held_jit.h"
#include "symbols/kernel.h"
#include "symbols/known.h"

enum {
    MOST_TRIES = 16, /* each through another process, for a binary that was not found */
    LARGEST_VDSO = 1 << 20,
};

struct progress {
    bool is_done;
    unsigned tries;
    int32_t last_pid;
    struct held_jit *jit;
};

struct keep {
    char *folder;        /* of the cache */
    struct cache *cache; /* NULL if it is not to be used, or cannot be */
    bool is_cache_open, is_standalone, has_boot;
    struct attacher *attacher;
    struct table progress; /* by binary */
    GPtrArray *running;    /* the progress of those that hold JIT files */
    unsigned failures;
    char *first_failure;
};

struct keep *keep_new(const struct keep_options *options)
{
    char *folder = cache_folder(&(struct symbol_options){.build_id_dir = options->build_id_dir});
    struct keep keep = {
        .folder = folder,
        .cache = options->uses_cache ? cache_new(folder, options->cache_limit) : NULL,
        .is_standalone = options->is_standalone,
        .attacher = attacher_new(),
        .running = g_ptr_array_new(),
    };

    return g_memdup2(&keep, sizeof(keep));
}

static void progress_free(void *data)
{
    struct progress *progress = data;

    g_clear_pointer(&progress->jit, held_jit_free);
    g_free(progress);
}

void keep_free(struct keep *keep)
{
    g_clear_pointer(&keep->cache, cache_free);
    attacher_free(keep->attacher);
    table_clear(&keep->progress, progress_free);
    g_ptr_array_unref(keep->running);
    g_free(keep->first_failure);
    g_free(keep->folder);
    g_free(keep);
}

struct symbol_options keep_symbol_options(const struct keep *keep)
{
    return (struct symbol_options){.build_id_dir = keep->folder};
}

/* Frees the error, which may be NULL. */
static void note_failure(struct keep *keep, const char *what, GError *error)
{
    if (error && !keep->failures++)
        keep->first_failure = g_strdup_printf("could not save %s: %s", what, error->message);
    g_clear_error(&error);
}

void keep_warnings(const struct keep *keep, GPtrArray *warnings)
{
    g_autofree char *others = g_strdup_printf(" (nor %u more files)", keep->failures - 1);

    if (keep->failures)
        warnings_add(warnings,
                     "%s%s. Names will last only as long as the files that they come from",
                     keep->first_failure, keep->failures > 1 ? others : "");
}

/* Whether there is anywhere to put a binary. */
static bool has_store(struct keep *keep)
{
    GError *error = NULL;

    if (keep->cache && !keep->is_cache_open &&
        !(keep->is_cache_open = cache_open(keep->cache, &error)))
        g_clear_pointer(&keep->cache, cache_free);
    note_failure(keep, "binaries in the build-id cache", error);
    return keep->cache || keep->is_standalone;
}

/* One file of a binary. */
struct item {
    const char *path; /* of the binary, as recorded */
    struct build_id id;
    const char *name;
};

static bool cache_lacks(struct keep *keep, const struct item *item)
{
    return keep->cache && cache_use(keep->cache, &item->id, item->name) < 0;
}

static void attach(struct keep *keep, const struct item *item, int fd)
{
    g_autofree char *name = symfs_cached(&item->id, item->name);
    GError *error = NULL;

    if (keep->is_standalone && !attacher_has(keep->attacher, name))
        attacher_add(keep->attacher, name, fd, &error);
    note_failure(keep, item->path, error);
}

/* file may be NULL. */
static void save(struct keep *keep, const struct item *item, const struct file *file)
{
    GError *error = NULL;

    if (!file)
        return;
    if (cache_lacks(keep, item))
        cache_add(keep->cache, item->path, &item->id, item->name, file->fd, &error);
    note_failure(keep, item->path, error);
    attach(keep, item, file->fd);
}

/* Tells the recording's readers under which id to look. mmap is as for filed_id_name(). */
static void attach_id(struct keep *keep, const struct mmap_record *mmap, const struct build_id *id)
{
    g_autofree char *name = filed_id_name(mmap);
    struct file *file = file_adopt(memory_file((struct bytes){id->bytes, id->size}), name);
    GError *error = NULL;

    if (file)
        attacher_add(keep->attacher, name, file->fd, &error);
    note_failure(keep, name, error);
    file_free(file);
}

static struct build_id made_up_id(const char *identity)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    struct build_id id = {.size = BUILD_ID_MAX};

    g_checksum_update(checksum, (const uint8_t *)identity, -1);
    g_checksum_get_digest(checksum, id.bytes, &(size_t){sizeof(id.bytes)});
    return id;
}

/* Programs and libraries */

static struct build_id id_in(const struct file *file)
{
    struct elf_file elf;
    struct build_id id = elf_file_begin(&elf, file) ? elf_build_id(&elf) : (struct build_id){0};

    elf_file_end(&elf);
    return id;
}

static bool is_strangers(const struct file *file)
{
    return file && is_other_user(file->status.st_uid);
}

/* Anyone can claim any build-id, so another user's files never go where we would believe that. */
static struct build_id id_to_file_under(const struct elf_files *files, const struct build_id *own)
{
    const struct file *file = files->code ?: files->debug;
    g_autoptr(GString) identity = g_string_new(NULL);

    if (own->size && !file->member_offset && !is_strangers(files->code) &&
        !is_strangers(files->debug) && !is_strangers(files->dwz))
        return *own;
    file_identify(&(struct file){.status = file->status}, identity);
    g_string_append_printf(identity, "%u", file->status.st_uid);
    return made_up_id(identity->str);
}

/* With the package of its split DWARF. Of a library in an archive, the whole archive is saved. */
static void save_elf(struct keep *keep, struct item item, const struct file *file)
{
    if (!file)
        return;

    struct file *archive = file->member_offset ? file_open(file->path) : NULL;
    g_autofree char *package_path = debug_info_package(file);
    g_autofree char *package_name = g_strconcat(item.name, ".dwp", NULL);
    struct file *package = package_path ? file_open(package_path) : NULL;

    save(keep, &item, file->member_offset ? archive : file);
    if (package && file_kind(package) == KIND_ELF)
        save(keep, &(struct item){item.path, item.id, package_name}, package);
    file_free(archive);
    file_free(package);
}

/* A build that was saved when it was stripped has the same id as the one that is not. */
static void save_code(struct keep *keep, struct item item, const struct elf_files *files)
{
    int64_t saved_size = keep->cache ? cache_use(keep->cache, &item.id, item.name) : -1;

    save_elf(keep, item, files->code);
    if (!files->debug && saved_size >= 0 && saved_size < files->code->status.st_size)
        save_elf(keep, (struct item){item.path, item.id, "debug"}, files->code);
}

static void elf_files_clear(struct elf_files *files)
{
    file_free(files->code);
    file_free(files->debug);
    file_free(files->dwz);
}

/* Takes the files over, and returns whether there were any. */
static bool save_files(struct keep *keep, const struct known_image *known, struct elf_files files,
                       const char *code_name)
{
    if (!files.code && !files.debug)
        return false;

    const char *path = known->mmap.path;
    struct build_id own = id_in(files.code ?: files.debug), id = id_to_file_under(&files, &own);
    bool is_own_id = build_id_equal(&id, &own);

    save_code(keep, (struct item){path, id, code_name}, &files);
    save_elf(keep, (struct item){path, id, "debug"}, files.debug);
    save(keep, &(struct item){path, is_own_id && files.dwz ? id_in(files.dwz) : id, "dwz"},
         files.dwz);
    if (!build_id_equal(&id, &known->mmap.build_id))
        attach_id(keep, &known->mmap, &id);
    elf_files_clear(&files);
    return true;
}

/* That of a 32-bit process is not in ours. */
static struct file *copy_vdso(const struct keep_mapping *mapping)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRId32 "/mem", mapping->pid);
    size_t size = MIN(mapping->size, LARGEST_VDSO);
    g_autofree uint8_t *image = g_malloc(size);
    struct file *memory = file_open(path), *copy = NULL;

    if (memory && pread(memory->fd, image, size, mapping->start) == (ssize_t)size &&
        file_kind_of((struct bytes){image, size}) == KIND_ELF)
        copy = file_adopt(memory_file((struct bytes){image, size}), path);
    if (copy)
        copy->status.st_uid = memory->status.st_uid; /* a process can put anything there */
    file_free(memory);
    return copy;
}

/* The kernel */

static void save_kallsyms(struct keep *keep, struct build_id id)
{
    struct item item = {KERNEL_NAME, id, "kallsyms"};

    if (!cache_lacks(keep, &item) && !keep->is_standalone)
        return;

    struct file *listing = file_open(OWN_KALLSYMS);
    struct file *copy = file_adopt(memory_file((struct bytes){0}), OWN_KALLSYMS);

    if (listing && copy && copy_fully(listing->fd, copy->fd, UINT64_MAX) == 0)
        save(keep, &item, copy);
    file_free(listing);
    file_free(copy);
}

/* Modules lie elsewhere on each boot, and each time that they are loaded. Their users may change.
 */
static void save_kallsyms_of_boot(struct keep *keep)
{
    g_autofree char *boot = NULL, *modules = NULL;

    if (keep->has_boot ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return;
    keep->has_boot = true;
    g_file_get_contents("/proc/modules", &modules, NULL, NULL);

    g_autoptr(GRegex) users = g_regex_new(" \\d+ \\S+ Live ", G_REGEX_RAW, 0, NULL);
    g_autofree char *places = g_regex_replace_literal(users, modules ?: "", -1, 0, " ", 0, NULL);
    g_autofree char *identity = g_strconcat(boot, places, NULL);
    struct build_id id = made_up_id(identity);

    save_kallsyms(keep, id);
    attach_id(keep, NULL, &id);
}

/* A vmlinux is too large for the cache, and stays where its package put it. */
static void save_kernel(struct keep *keep, struct search *search, const struct build_id *id)
{
    struct elf_files vmlinux =
        keep->is_standalone ? find_vmlinux(search, id) : (struct elf_files){0};

    if (vmlinux.code)
        attach(keep, &(struct item){KERNEL_NAME, *id, "elf"}, vmlinux.code->fd);
    if (vmlinux.debug)
        attach(keep, &(struct item){KERNEL_NAME, *id, "debug"}, vmlinux.debug->fd);
    elf_files_clear(&vmlinux);
    save_kallsyms(keep, *id);
}

/* Returns whether there is no point in trying again. */
static bool save_image(struct keep *keep, struct search *search, struct known_image *known,
                       const struct keep_mapping *mapping)
{
    struct mmap_record mmap = known_mapping(known);
    enum binary_kind kind = known->known.binary.kind;
    bool are_addresses_hidden = !mmap.start;

    mmap.pid = mapping->pid;
    mmap.start = mapping->start;
    mmap.size = mapping->size;
    if (kind == BINARY_FILE)
        return save_files(keep, known, locate_file(search, &mmap), "elf");
    if (kind == BINARY_VDSO)
        return save_files(keep, known,
                          mmap.start > UINT32_MAX || sizeof(void *) == sizeof(uint32_t)
                              ? locate_vdso(search, &mmap)
                              : (struct elf_files){.code = copy_vdso(mapping)},
                          "vdso");
    if (are_addresses_hidden)
        return true;
    if (kind == BINARY_KERNEL && mmap.build_id.size)
        save_kernel(keep, search, &mmap.build_id);
    else
        save_kallsyms_of_boot(keep);
    return true;
}

static void try_image(struct keep *keep, struct progress *progress, struct known_image *known,
                      const struct keep_mapping *mapping)
{
    if (progress->tries && progress->last_pid == mapping->pid)
        return;

    struct search *search = search_new(&known->known.owner->options, known->known.owner->header);

    progress->last_pid = mapping->pid;
    progress->is_done = !has_store(keep) || save_image(keep, search, known, mapping) ||
                        ++progress->tries == MOST_TRIES;
    search_free(search);
}

/* JIT code */

static void attach_jit(struct keep *keep, struct progress *progress)
{
    GError *error = NULL;

    held_jit_attach(progress->jit, keep->attacher, &error);
    note_failure(keep, "the names of JIT code", error);
    g_clear_pointer(&progress->jit, held_jit_free);
    progress->is_done = true;
}

void keep_process_ended(struct keep *keep, int32_t pid)
{
    for (size_t i = keep->running->len; i--;) {
        struct progress *progress = keep->running->pdata[i];

        if (progress->last_pid == pid) {
            attach_jit(keep, progress);
            g_ptr_array_remove_index_fast(keep->running, i);
        }
    }
}

void keep_finish(struct keep *keep)
{
    while (keep->running->len)
        attach_jit(keep, g_ptr_array_remove_index_fast(keep->running, 0));
}

void keep_attach(struct keep *keep, int fd)
{
    GError *error = NULL;

    attacher_write(keep->attacher, fd, &error);
    note_failure(keep, "files in the recording", error);
}

static struct progress *progress_of(struct keep *keep, const struct binary *binary)
{
    struct progress *progress = table_get(&keep->progress, (uintptr_t)binary);

    if (!progress) {
        progress = g_new0(struct progress, 1);
        progress->is_done = binary->kind == BINARY_BPF || binary->kind == BINARY_PYTHON ||
                            binary->kind == BINARY_OTHER;
        table_put(&keep->progress, (uintptr_t)binary, progress);
    }
    return progress;
}

static void hold_jit(struct keep *keep, struct known_jit *known)
{
    for (; known; known = known->parent) {
        struct progress *progress = progress_of(keep, &known->known.binary);

        if (progress->is_done)
            continue;
        if (!progress->jit) {
            progress->jit = held_jit_new(&known->known.owner->options, known->known.owner->header,
                                         &known->process);
            progress->last_pid = known->process.pid;
            g_ptr_array_add(keep->running, progress);
        }
        held_jit_look(progress->jit);
    }
}

void keep_binary(struct keep *keep, struct binary *binary, const struct keep_mapping *mapping)
{
    struct progress *progress = progress_of(keep, binary);

    if (progress->is_done)
        return;
    if (binary->kind == BINARY_JIT)
        hold_jit(keep, (struct known_jit *)binary);
    else
        try_image(keep, progress, (struct known_image *)binary, mapping);
}
