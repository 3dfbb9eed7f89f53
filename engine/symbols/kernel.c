#include "symbols/kernel.h"

#include <inttypes.h>

#include "symbols/kallsyms.h"
#include "symbols/relay.h"
#include "symbols/shared.h"

#define SYMFS_KALLSYMS "/kallsyms"

/* How long a listing is cannot be known beforehand, but room that stays unused costs nothing. */
enum {
    MANY_SYMBOLS = 1 << 18,
    USUAL_NAME_SIZE = 32,
};

/*
 * The mapping's path ends in a symbol's name, and its offset is that symbol's address, which tells
 * how far KASLR had moved the kernel. The offset is 0 if addresses were hidden from the recorder.
 */
static struct placing placing_of(const struct mmap_record *kernel)
{
    const char *bracket = strchr(kernel->path, ']');

    if (!bracket || !bracket[1] || !kernel->offset)
        return (struct placing){.in_kernel = true};
    return (struct placing){.in_kernel = true, .landmark = bracket + 1, .address = kernel->offset};
}

static uint64_t distance_moved(const struct kallsyms *kallsyms, struct placing placing)
{
    uint64_t listed = placing.landmark ? kallsyms_landmark(kallsyms, placing.landmark) : 0;

    return listed ? placing.address - listed : 0;
}

struct request {
    const struct file *file;
    struct placing placing;
};

/* Modules are not moved: they lie elsewhere on every boot, each by itself. */
static void *load_kallsyms(void *context)
{
    const struct request *request = context;
    struct kallsyms *kallsyms = kallsyms_new();

    symbol_table_reserve(kallsyms_kernel(kallsyms), MANY_SYMBOLS, MANY_SYMBOLS * USUAL_NAME_SIZE);
    if (g_str_equal(request->file->path, OWN_KALLSYMS))
        relay_parse(request->file, kallsyms_parse, kallsyms);
    else
        file_parse_last_line(request->file, file_parse(request->file, 0, kallsyms_parse, kallsyms),
                             kallsyms_parse, kallsyms);
    symbol_table_shift(kallsyms_kernel(kallsyms), distance_moved(kallsyms, request->placing));
    return kallsyms;
}

static struct kallsyms *shared_kallsyms(const struct file *file, const struct mmap_record *kernel)
{
    struct request request = {file, placing_of(kernel)};
    g_autoptr(GString) key = g_string_new("kallsyms ");

    file_identify(file, key);
    g_string_append_printf(key, "%" PRIx64 " %s", request.placing.address, kernel->path);
    return shared_get(key->str, load_kallsyms, &request);
}

/* The mapping ends at one or the other, depending on the recorder's version. */
static bool has_recorded_extent(const struct kallsyms *kallsyms, const struct mmap_record *kernel)
{
    uint64_t end = kernel->start + kernel->size - distance_moved(kallsyms, placing_of(kernel));

    return end && (end == kallsyms_landmark(kallsyms, "_etext") ||
                   end == kallsyms_landmark(kallsyms, "_edata"));
}

/* Old recorders let the mapping run on to the first module or the end of memory: a page's edge. */
static bool has_other_extent(const struct kallsyms *kallsyms, const struct mmap_record *kernel)
{
    bool ends_at_symbol = (kernel->start + kernel->size + 1) % 4096 > 1;

    return ends_at_symbol && kernel->offset && kallsyms_landmark(kallsyms, "_etext") &&
           !has_recorded_extent(kallsyms, kernel);
}

/* Whether a module's symbols are where it was, which they are not if it has been loaded again. */
static bool has_module(const struct kallsyms *kallsyms, const struct mmap_record *module,
                       const char *name)
{
    struct symbol_table *table = kallsyms_module(kallsyms, name);
    const struct symbol *first = table ? symbol_table_find(table, module->start) : NULL;

    return first && first->start == module->start;
}

/* What is looked for in kallsyms: the kernel, or with a name one of its modules. */
struct wanted {
    const struct mmap_record *kernel, *module;
    const char *name;
};

enum trust {
    TRUST_GIVEN,       /* the user, or the recorder, says that it is the right one */
    TRUST_SAME_KERNEL, /* but perhaps of another boot */
    TRUST_UNKNOWN,
};

static const char *why_useless(const struct file *file, const struct kallsyms *kallsyms,
                               const struct wanted *wanted, enum trust trust)
{
    /* Bytes of any kind may hold a few lines that parse. */
    const char *not_text = g_str_equal(file->path, OWN_KALLSYMS) ? NULL : file_why_not_text(file);

    if (not_text)
        return not_text;
    if (!symbol_table_count(kallsyms_kernel(kallsyms)))
        return "it has no addresses (see the kernel.kptr_restrict setting)";
    if (trust == TRUST_GIVEN && has_other_extent(kallsyms, wanted->kernel))
        return "it is of another kernel, whose code has another size";
    if (trust == TRUST_UNKNOWN && !has_recorded_extent(kallsyms, wanted->kernel))
        return "nothing shows that it is of the recorded kernel";
    if (wanted->name && !kallsyms_module(kallsyms, wanted->name))
        return "it does not have this module";
    if (wanted->name && trust != TRUST_GIVEN && !has_module(kallsyms, wanted->module, wanted->name))
        return "it has this module at another address";
    return NULL;
}

/* A build-id says nothing of where modules were, so their table has a place of its own. */
static bool is_filed_by_id(const struct wanted *wanted)
{
    return !wanted->name && wanted->kernel->build_id.size;
}

/* file is what the search has just opened, or NULL. */
static struct symbol_table *judge_kallsyms(struct search *search, const struct wanted *wanted,
                                           struct file *file, enum trust trust)
{
    const char *path = search_last(search)->path;

    if (!file) {
        if (trust == TRUST_GIVEN)
            search_complain(search, "%s gives no names: %s", path, search_last(search)->refusal);
        return NULL;
    }

    const struct kallsyms *kallsyms = shared_kallsyms(file, wanted->kernel);
    const char *why = why_useless(file, kallsyms, wanted, trust);

    if (why) {
        if (!wanted->name && trust != TRUST_UNKNOWN)
            search_complain(search, "%s gives no names: %s", path, why);
        search_refuse(search, file, why);
        return NULL;
    }
    file_free(search_accept(search, file,
                            is_filed_by_id(wanted)
                                ? symfs_cached(&wanted->kernel->build_id, "kallsyms")
                                : g_strdup(SYMFS_KALLSYMS)));
    return wanted->name ? kallsyms_module(kallsyms, wanted->name) : kallsyms_kernel(kallsyms);
}

static struct symbol_table *try_kallsyms(struct search *search, const struct wanted *wanted,
                                         const char *path, enum trust trust)
{
    return judge_kallsyms(search, wanted, search_open(search, "kallsyms", path), trust);
}

static struct symbol_table *try_cached_kallsyms(struct search *search, const struct wanted *wanted,
                                                struct build_id id)
{
    return id.size ? judge_kallsyms(search, wanted,
                                    search_open_cached(search, "kallsyms", &id, "kallsyms"),
                                    TRUST_SAME_KERNEL)
                   : NULL;
}

static bool differs(const struct build_id *recorded, struct build_id running)
{
    return recorded->size && running.size && !build_id_equal(recorded, &running);
}

static bool is_module_rebuilt(const struct wanted *wanted)
{
    g_autofree char *notes =
        g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", wanted->name);

    return differs(&wanted->module->build_id, build_id_from_notes(notes));
}

static struct symbol_table *try_own_kallsyms(struct search *search, const struct wanted *wanted)
{
    const struct build_id *recorded = &wanted->kernel->build_id;
    struct build_id running = build_id_of_kernel();
    bool is_same_release = search_is_same_release(search);

    if (differs(recorded, running) || (search->header->os_release && !is_same_release))
        search_skip(search, "kallsyms", OWN_KALLSYMS, "this machine runs another kernel");
    else if (wanted->name && is_module_rebuilt(wanted))
        search_skip(search, "kallsyms", OWN_KALLSYMS, "this machine runs another build of it");
    else if ((recorded->size && running.size) || (is_same_release && search_is_at_home(search)))
        return try_kallsyms(search, wanted, OWN_KALLSYMS, TRUST_SAME_KERNEL);
    else
        return try_kallsyms(search, wanted, OWN_KALLSYMS, TRUST_UNKNOWN);
    return NULL;
}

/* The cache comes before the running kernel, which takes ten times as long to list its symbols. */
static struct symbol_table *find_kallsyms(struct search *search, const struct wanted *wanted)
{
    const struct symbol_options *options = search->options;
    const char *given = options->kallsyms ?: search->header->kallsyms;

    if (given)
        return try_kallsyms(search, wanted, given, TRUST_GIVEN);

    struct symbol_table *table =
        try_cached_kallsyms(search, wanted, search_filed_id(search, NULL))
            ?: try_cached_kallsyms(search, wanted, wanted->kernel->build_id);

    if (!table && options->symfs && !is_filed_by_id(wanted)) {
        g_autofree char *bundled = search_rooted(search, SYMFS_KALLSYMS);

        table = try_kallsyms(search, wanted, bundled, TRUST_SAME_KERNEL);
    } else if (!table && !options->symfs) {
        table = try_own_kallsyms(search, wanted);
    }
    if (table)
        g_clear_pointer(&search->problem, g_free);
    return table;
}

/* Only a build-id can vouch for a vmlinux that the user did not name. */
struct elf_files find_vmlinux(struct search *search, const struct build_id *id)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
        {"/boot/vmlinux-", ""},
    };
    const char *release = search->header->os_release, *given = search->options->vmlinux;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (!given && !id->size)
        return (struct elf_files){0};
    if (given)
        g_ptr_array_add(paths, g_strdup(given));
    for (size_t i = 0; !given && release && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_strconcat(places[i][0], release, places[i][1], NULL);

        g_ptr_array_add(paths, search_rooted(search, path));
    }
    g_ptr_array_add(paths, NULL);

    g_autofree char *cached = id->size ? symfs_cached(id, "elf") : NULL;

    return locate_among(search, (char **)paths->pdata, id, cached);
}

struct image *kernel_image(struct search *search, const struct mmap_record *kernel)
{
    const struct symbol_options *options = search->options;
    g_autofree char *wrong_vmlinux = NULL;

    if (options->vmlinux || !options->kallsyms) {
        struct image *image = image_of_files(KERNEL_NAME, find_vmlinux(search, &kernel->build_id),
                                             placing_of(kernel), !options->no_demangle);

        if (image_names(image))
            return image;
        g_clear_pointer(&search->problem, g_free);
    }
    if (options->vmlinux) {
        const char *why = g_array_index(search->attempts, struct attempt, 0).refusal;

        wrong_vmlinux =
            g_strdup_printf("%s gives no names: %s", options->vmlinux, why ? why : "stripped");
    }

    struct symbol_table *table = find_kallsyms(search, &(struct wanted){.kernel = kernel});

    if (wrong_vmlinux)
        search_complain(search, "%s", wrong_vmlinux);
    return image_of_table(KERNEL_NAME, table, table ? "kallsyms" : NULL);
}

struct image *module_image(struct search *search, const struct mmap_record *kernel,
                           const struct mmap_record *module)
{
    g_autofree char *name = module_name(module->path);
    g_autofree char *bare = g_strndup(name + 1, strlen(name) - 2);
    struct symbol_table *table = find_kallsyms(search, &(struct wanted){kernel, module, bare});

    if (table)
        return image_of_table(name, table, "kallsyms");

    /* The path holds the kernel's release, which is all that there is to go by without an id. */
    g_autofree char *path = module->path[0] == '/' ? search_rooted(search, module->path) : NULL;

    return image_of_files(
        name, locate_among(search, (char *[]){path, NULL}, &module->build_id, module->path),
        (struct placing){.in_kernel = true, .address = module->start},
        !search->options->no_demangle);
}

char *module_name(const char *path)
{
    if (path[0] == '[' && g_str_has_suffix(path, "]"))
        return g_strdup(path);

    g_autofree char *base = g_path_get_basename(path);
    char *extension = g_strrstr(base, ".ko");

    if (extension)
        *extension = '\0';
    return g_strconcat("[", g_strdelimit(base, "-/", '_'), "]", NULL);
}
