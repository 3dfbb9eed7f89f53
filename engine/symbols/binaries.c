/* Tells which of a recording's mappings are of the same binary. No file is touched here. */
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/error.h"
#include "data/simpleperf.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"
#include "symbols/known.h"
#include "symbols/preload.h"
#include "symbols/python.h"
#include "symbols/zip.h"

static const char *intern(struct binaries *binaries, const char *path)
{
    return path ? g_string_chunk_insert_const(binaries->paths, path) : NULL;
}

/* Code in the kernel is known by its address too. A 32-bit process has a vDSO of its own,
 * and an archive may hold several libraries. */
static uint64_t place_of(const struct known_image *known)
{
    enum binary_kind kind = known->known.binary.kind;

    if (kind == BINARY_VDSO)
        return known->mmap.start > UINT32_MAX;
    if (known->mmap.prot & SIMPLEPERF_PROT_JIT)
        return known->mmap.start;
    if (kind == BINARY_FILE && known->is_in_zip)
        return known->mmap.offset;
    return kind == BINARY_FILE || kind == BINARY_OTHER ? 0 : known->mmap.start;
}

static unsigned image_hash(const void *data)
{
    const struct known_image *known = data;
    const struct mmap_record *mmap = &known->mmap;

    return hash_mix(hash_mix((uintptr_t)mmap->path + mmap->inode) + mmap->generation +
                    load64(mmap->build_id.bytes, false) + place_of(known));
}

static gboolean image_equal(const void *first, const void *second)
{
    const struct known_image *x = first, *y = second;
    const struct mmap_record *a = &x->mmap, *b = &y->mmap;

    return x->known.binary.kind == y->known.binary.kind && a->path == b->path &&
           a->inode == b->inode && a->major == b->major && a->minor == b->minor &&
           a->generation == b->generation && build_id_equal(&a->build_id, &b->build_id) &&
           place_of(x) == place_of(y);
}

static void known_free(void *data)
{
    struct known *known = data;

    if (known->binary.kind == BINARY_JIT)
        jit_free(((struct known_jit *)known)->jit);
    search_free(known->search);
    g_free(known);
}

struct binaries *binaries_new(const struct symbol_options *options, const struct header *header)
{
    struct binaries *binaries = g_new0(struct binaries, 1);

    binaries->paths = g_string_chunk_new(4096);
    binaries->options = *options;
    binaries->options.symfs = intern(binaries, options->symfs);
    binaries->options.kallsyms = intern(binaries, options->kallsyms);
    binaries->options.vmlinux = intern(binaries, options->vmlinux);
    binaries->options.build_id_dir = intern(binaries, options->build_id_dir);
    binaries->header = header;
    binaries->images = g_hash_table_new_full(image_hash, image_equal, known_free, NULL);
    binaries->jits = g_ptr_array_new_with_free_func(known_free);
    binaries->in_use = g_ptr_array_new();
    binaries->python_files = g_hash_table_new(NULL, NULL);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    preload_finish(binaries->preload);
    g_hash_table_unref(binaries->images);
    g_ptr_array_unref(binaries->jits);
    table_clear(&binaries->latest_jits, NULL);
    g_ptr_array_unref(binaries->in_use);
    g_hash_table_unref(binaries->python_files);
    g_string_chunk_free(binaries->paths);
    g_free(binaries);
}

const GPtrArray *binaries_in_use(const struct binaries *binaries)
{
    return binaries->in_use;
}

void binaries_warnings(const struct binaries *binaries, GPtrArray *warnings)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < binaries->in_use->len; i++) {
        const struct known *known = binaries->in_use->pdata[i];

        if (known->search->problem && g_hash_table_add(said, known->search->problem))
            warnings_add(warnings, "%s", known->search->problem);
    }
}

/* If the recorder found a vmlinux, it lists the kernel under that file's path. */
static gboolean is_vmlinux(G_GNUC_UNUSED void *path, void *value, G_GNUC_UNUSED void *unused)
{
    const struct recorded_build_id *listed = value;

    return listed->cpumode == PERF_RECORD_MISC_KERNEL && listed->path[0] != '[' &&
           strstr(listed->path, "vmlinu") && !strstr(listed->path, ".ko");
}

/* Its entry among the header's build-ids, or NULL. */
static const struct recorded_build_id *listing_of(const struct known_image *known)
{
    GHashTable *ids = known->known.owner->header->build_ids;
    enum binary_kind kind = known->known.binary.kind;
    const struct recorded_build_id *listed = NULL;

    if (kind == BINARY_KERNEL) {
        listed = g_hash_table_lookup(ids, KERNEL_NAME);
        return listed ? listed : g_hash_table_find(ids, is_vmlinux, NULL);
    }
    if (kind == BINARY_VDSO && known->mmap.start <= UINT32_MAX)
        listed = g_hash_table_lookup(ids, "[vdso32]");
    return listed ? listed : g_hash_table_lookup(ids, known->mmap.path);
}

/* The mapping's own comes first. A pipe may list one after the mapping. */
static void learn_build_id(struct known_image *known)
{
    const struct recorded_build_id *listed = listing_of(known);

    if (!known->known.binary.build_id.size && listed)
        known->known.binary.build_id = listed->id;
}

struct mmap_record known_mapping(struct known_image *known)
{
    struct mmap_record mmap = known->mmap;

    learn_build_id(known);
    mmap.build_id = known->known.binary.build_id;
    return mmap;
}

/* perf shows the kernel and a module by path only if the header lists them so. */
static const char *shown_path(const struct known_image *known)
{
    enum binary_kind kind = known->known.binary.kind;

    if (kind == BINARY_PYTHON)
        return intern(known->known.owner, python_file_of(known->mmap.path));
    if (kind != BINARY_KERNEL && kind != BINARY_MODULE)
        return known->mmap.path;

    const struct recorded_build_id *listed = listing_of(known);
    g_autofree char *name = module_name(known->mmap.path);

    return intern(known->known.owner, listed                  ? listed->path
                                      : kind == BINARY_KERNEL ? KERNEL_NAME
                                                              : name);
}

/* A file that went with one process of a live recording may be found through the next. */
static void allow_new_search(struct known_image *known)
{
    enum binary_kind kind = known->known.binary.kind;
    struct search *search = known->known.search;

    if ((kind == BINARY_FILE || kind == BINARY_VDSO) && search && !search->header->modified &&
        !search_has_found(search)) {
        g_array_set_size(search->attempts, 0);
        known->image = NULL;
    }
}

static struct known_image *known_image_for(struct binaries *binaries, enum binary_kind kind,
                                           const struct mmap_record *mmap)
{
    struct known_image wanted = {.known = {{kind, NULL, mmap->build_id}, binaries, NULL},
                                 .mmap = *mmap,
                                 .is_in_zip = is_zip_path(mmap->path)};

    wanted.mmap.path = intern(binaries, mmap->path);

    struct known_image *known = g_hash_table_lookup(binaries->images, &wanted);

    if (!known) {
        known = g_memdup2(&wanted, sizeof(wanted));
        known->known.binary.path = shown_path(known);
        learn_build_id(known);
        g_hash_table_add(binaries->images, known);
    } else if (mmap->prot & PROT_EXEC) {
        known->mmap = wanted.mmap;
        allow_new_search(known);
    }
    return known;
}

struct binary *binaries_kernel(struct binaries *binaries)
{
    if (!binaries->kernel)
        binaries->kernel =
            known_image_for(binaries, BINARY_KERNEL, &(struct mmap_record){.path = KERNEL_NAME});
    return &binaries->kernel->known.binary;
}

void binaries_preload_kernel(struct binaries *binaries)
{
    if (!binaries->preload && binaries->kernel)
        binaries->preload =
            preload_kernel(&binaries->options, binaries->header, known_mapping(binaries->kernel));
}

struct binary *binaries_for_forked_jit(struct binaries *binaries, int32_t pid, uint64_t started,
                                       struct binary *parents)
{
    static atomic_uint_fast64_t count;
    g_autofree char *path = jit_map_path(pid);
    struct known_jit *known = g_new(struct known_jit, 1);

    *known = (struct known_jit){
        .known = {{.kind = BINARY_JIT, .path = intern(binaries, path)}, binaries, NULL},
        .process = {.pid = pid, .started = started},
        .parent = (struct known_jit *)parents,
        .code_id = 2 * count++ + 1,
    };
    binaries_forget_process(binaries, pid);
    g_ptr_array_add(binaries->jits, known);
    table_put(&binaries->latest_jits, pid, known);
    return &known->known.binary;
}

struct binary *binaries_for_jit(struct binaries *binaries, int32_t pid, uint64_t started)
{
    struct known_jit *known = table_get(&binaries->latest_jits, pid);

    return known && known->process.started == started
               ? &known->known.binary
               : binaries_for_forked_jit(binaries, pid, started, NULL);
}

void binaries_forget_process(struct binaries *binaries, int32_t pid)
{
    struct known_jit *known = table_get(&binaries->latest_jits, pid);

    if (known)
        g_clear_pointer(&known->jit, jit_free);
}

struct binary *binaries_for_ksymbol(struct binaries *binaries, const struct ksymbol_record *ksymbol)
{
    struct mmap_record mmap = {
        .start = ksymbol->address, .size = ksymbol->size, .path = ksymbol->name};

    return &known_image_for(binaries, BINARY_BPF, &mmap)->known.binary;
}

struct binary *binaries_for_python(struct binaries *binaries, const char *name)
{
    struct mmap_record mmap = {.path = name};

    return python_file_of(name) ? &known_image_for(binaries, BINARY_PYTHON, &mmap)->known.binary
                                : NULL;
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[stack", "[heap]",    "[anon"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    return false;
}

static enum binary_kind kind_in_kernel(const char *path)
{
    if (g_str_has_prefix(path, "[kernel.") || g_str_has_prefix(path, "[kernel]") ||
        g_str_has_prefix(path, "[guest.kernel"))
        return BINARY_KERNEL;
    return path[0] == '/' || path[0] == '[' ? BINARY_MODULE : BINARY_OTHER;
}

/* .NET and others map their code twice, through a memfd. A program's mappings are private. */
static bool is_shared_memfd(const struct mmap_record *mmap)
{
    return g_str_has_prefix(mmap->path, "/memfd:") && !mmap->build_id.size &&
           !(mmap->flags & MAP_PRIVATE);
}

static enum binary_kind kind_in_process(const struct mmap_record *mmap)
{
    const char *path = mmap->path;

    if (is_anonymous(path) || is_shared_memfd(mmap))
        return mmap->prot & PROT_EXEC ? BINARY_JIT : BINARY_OTHER;
    if (g_str_has_prefix(path, "[vdso"))
        return BINARY_VDSO;
    return path[0] == '/' && path[1] != '/' ? BINARY_FILE : BINARY_OTHER;
}

struct binary *binaries_for_mmap(struct binaries *binaries, const struct mmap_record *mmap,
                                 bool in_kernel, uint64_t started, uint64_t *offset)
{
    enum binary_kind kind = in_kernel ? kind_in_kernel(mmap->path) : kind_in_process(mmap);

    if (!in_kernel && kind != BINARY_VDSO && simpleperf_file(binaries->header, mmap->path))
        kind = BINARY_FILE;

    /* Old kernels give the vDSO's address as its offset. */
    *offset = kind == BINARY_FILE ? mmap->offset : kind == BINARY_VDSO ? 0 : mmap->start;
    if (kind == BINARY_JIT)
        return binaries_for_jit(binaries, mmap->pid, started);
    if (kind == BINARY_FILE && is_jitdump_path(mmap->path)) {
        struct known_jit *jit = (struct known_jit *)binaries_for_jit(binaries, mmap->pid, started);

        jit->process.dump_path = intern(binaries, mmap->path);
    }

    struct known_image *known = known_image_for(binaries, kind, mmap);

    if (kind == BINARY_KERNEL && !g_str_has_prefix(mmap->path, "[guest"))
        binaries->kernel = known;
    return &known->known.binary;
}
