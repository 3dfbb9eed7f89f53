#include "symbols/keep.h"

#include "base/place.h"
#include "symbols/debug_info.h"
#include "symbols/held_jit.h"
#include "symbols/kernel.h"
#include "symbols/known.h"

enum {
    MOST_TRIES = 16, /* each through another process, for a binary that was not found */
};

struct progress {
    bool is_done;
    unsigned tries;
    int32_t last_pid;
    struct held_jit *jit;
};

struct keep {
    struct store *store;
    bool has_profile, has_boot;
    struct table progress; /* by binary */
    GPtrArray *running;    /* the progress of those that hold JIT files */
};

struct keep *keep_new(struct store *store, bool has_profile)
{
    struct keep keep = {.store = store, .has_profile = has_profile, .running = g_ptr_array_new()};

    return g_memdup2(&keep, sizeof(keep));
}

/* Tells the recording's readers under which id to look. mmap is as for filed_id_name(). */
static void attach_id(struct store *store, const struct mmap_record *mmap,
                      const struct build_id *id)
{
    g_autofree char *name = filed_id_name(mmap);
    struct file *file = file_adopt(memory_file((struct bytes){id->bytes, id->size}), name);

    store_attach(store, name, file);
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
static void save_elf(struct store *store, struct item item, const struct file *file)
{
    if (!file)
        return;

    struct file at_path = {.path = file->path, .fd = -1, .status = file->status};
    struct file *archive =
        file->member_offset ? file_adopt(file_reopen(&at_path), file->path) : NULL;
    g_autofree char *package_path = debug_info_package(file);
    g_autofree char *package_name = g_strconcat(item.name, ".dwp", NULL);
    struct file *package = package_path ? file_open(package_path) : NULL;

    store_save(store, &item, file->member_offset ? archive : file);
    if (package && file_kind(package) == KIND_ELF)
        store_save(store, &(struct item){item.path, item.id, package_name}, package);
    file_free(archive);
    file_free(package);
}

/* A build that was saved when it was stripped has the same id as the one that is not. */
static void save_code(struct store *store, struct item item, const struct elf_files *files)
{
    int64_t saved_size = store_cached_size(store, &item);

    save_elf(store, item, files->code);
    if (!files->debug && saved_size >= 0 && saved_size < files->code->status.st_size)
        save_elf(store, (struct item){item.path, item.id, "debug"}, files->code);
}

/* Takes the files over, and returns whether there were any. */
static bool save_files(struct store *store, const struct known_image *known, struct elf_files files,
                       const char *code_name)
{
    if (!files.code && !files.debug)
        return false;

    const char *path = known->mmap.path;
    struct build_id own = id_in(files.code ?: files.debug), id = id_to_file_under(&files, &own);
    bool is_own_id = build_id_equal(&id, &own);

    save_code(store, (struct item){path, id, code_name}, &files);
    save_elf(store, (struct item){path, id, "debug"}, files.debug);
    store_save(store, &(struct item){path, is_own_id && files.dwz ? id_in(files.dwz) : id, "dwz"},
               files.dwz);
    if (!build_id_equal(&id, &known->mmap.build_id))
        attach_id(store, &known->mmap, &id);
    elf_files_clear(&files);
    return true;
}

/* The kernel */

static void save_kallsyms(struct store *store, struct build_id id)
{
    struct file *listing = file_open(OWN_KALLSYMS);

    store_save(store, &(struct item){KERNEL_NAME, id, "kallsyms"}, listing);
    file_free(listing);
}

/* Modules lie elsewhere on each boot, and each time that they are loaded. */
static void save_kallsyms_of_boot(struct keep *keep)
{
    g_autofree char *boot = NULL, *modules = NULL;

    if (keep->has_boot ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return;
    keep->has_boot = true;
    g_file_get_contents("/proc/modules", &modules, NULL, NULL);

    /* Who uses a module changes all the time, and does not move it. */
    g_autoptr(GRegex) users = g_regex_new(" \\d+ \\S+ Live ", G_REGEX_RAW, 0, NULL);
    g_autofree char *places = g_regex_replace_literal(users, modules ?: "", -1, 0, " ", 0, NULL);
    g_autofree char *identity = g_strconcat(boot, places, NULL);
    struct build_id id = made_up_id(identity);

    save_kallsyms(keep->store, id);
    attach_id(keep->store, NULL, &id);
}

/* A vmlinux is too large for the cache, and stays where its package put it. */
static void save_kernel(struct store *store, struct search *search, const struct build_id *id)
{
    struct elf_files vmlinux =
        store_is_standalone(store) ? find_vmlinux(search, id) : (struct elf_files){0};

    store_save_if_standalone(store, &(struct item){KERNEL_NAME, *id, "elf"}, vmlinux.code);
    store_save_if_standalone(store, &(struct item){KERNEL_NAME, *id, "debug"}, vmlinux.debug);
    elf_files_clear(&vmlinux);
    save_kallsyms(store, *id);
}

/* Reads its names while the command runs, unless the copy that a profile will use is yet to come.
 */
static void preload_saved_kernel(struct keep *keep, struct known_image *kernel, struct build_id id)
{
    struct item item = {KERNEL_NAME, id, "kallsyms"};

    if (keep->has_profile && store_cached_size(keep->store, &item) >= 0)
        binaries_preload_kernel(kernel->known.owner);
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
        return save_files(keep->store, known, locate_file(search, &mmap), "elf");
    if (kind == BINARY_VDSO)
        return save_files(keep->store, known, locate_vdso(search, &mmap), "vdso");
    if (are_addresses_hidden)
        return true;
    if (kind == BINARY_KERNEL && mmap.build_id.size) {
        preload_saved_kernel(keep, known, mmap.build_id);
        save_kernel(keep->store, search, &mmap.build_id);
    } else {
        save_kallsyms_of_boot(keep);
    }
    return true;
}

static void try_image(struct keep *keep, struct progress *progress, struct known_image *known,
                      const struct keep_mapping *mapping)
{
    if (progress->tries && progress->last_pid == mapping->pid)
        return;

    struct search *search = search_new(&known->known.owner->options, known->known.owner->header);

    progress->last_pid = mapping->pid;
    progress->is_done = !store_takes_binaries(keep->store) ||
                        save_image(keep, search, known, mapping) || ++progress->tries == MOST_TRIES;
    search_free(search);
}

/* JIT code */

static void attach_jit(struct keep *keep, struct progress *progress)
{
    held_jit_attach(progress->jit, keep->store);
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

void keep_end(struct keep *keep)
{
    for (size_t i = 0; i < keep->running->len; i++)
        attach_jit(keep, keep->running->pdata[i]);
    g_ptr_array_unref(keep->running);
    table_clear(&keep->progress, g_free);
    g_free(keep);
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
