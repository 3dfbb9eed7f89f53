/* Answers questions about one binary, loading its tables for the first of them. */
#include <inttypes.h>

#include "symbols/jit.h"
#include "symbols/jit_table.h"
#include "symbols/kernel.h"
#include "symbols/known.h"
#include "symbols/listed.h"
#include "symbols/python.h"
#include "symbols/shared.h"

static struct search *search_of(struct known *known)
{
    if (!known->search) {
        g_ptr_array_add(known->owner->in_use, known);
        known->search = search_new(&known->owner->options, known->owner->header);
    }
    return known->search;
}

static void *table_of_one(void *context)
{
    const struct mmap_record *code = context;
    struct symbol_table *table = symbol_table_new(false);
    size_t name = symbol_table_add_text(table, code->path, strlen(code->path));

    symbol_table_add(table, &(struct symbol_entry){.name = name,
                                                   .start = code->start,
                                                   .end = code->start + code->size,
                                                   .binding = STB_GLOBAL});
    return table;
}

static struct image *ksymbol_image(struct mmap_record *code)
{
    g_autofree char *key =
        g_strdup_printf("ksymbol %" PRIx64 " %" PRIx64 " %s", code->start, code->size, code->path);

    return image_of_table(code->path, shared_get(key, table_of_one, code), "record");
}

static struct image *load_from_files(struct known_image *known)
{
    struct search *search = search_of(&known->known);
    struct mmap_record mmap = known_mapping(known), kernel;
    const char *path = known->known.binary.path;
    struct placing placing = {.code_offset = mmap.offset};
    bool demangle = !search->options->no_demangle;

    switch (known->known.binary.kind) {
    case BINARY_FILE:
        return image_of_files(path, locate_file(search, &mmap), placing, demangle);
    case BINARY_VDSO:
        return image_of_files(path, locate_vdso(search, &mmap), (struct placing){0}, demangle);
    case BINARY_KERNEL:
        return known == known->known.owner->kernel ? kernel_image(search, &mmap)
                                                   : image_of_table(path, NULL, NULL);
    case BINARY_MODULE:
        kernel = known_mapping((struct known_image *)binaries_kernel(known->known.owner));
        return module_image(search, &kernel, &mmap);
    case BINARY_BPF:
        return ksymbol_image(&mmap);
    default:
        return image_of_table(path, NULL, NULL);
    }
}

/* What the recording lists is right, but a file that is surely the recorded one has lines too. */
static struct image *load_image(struct known_image *known)
{
    struct search *search = search_of(&known->known);
    const struct symbol_options *options = search->options;
    struct mmap_record mmap = known_mapping(known);
    const struct listed_file *listed = simpleperf_file(search->header, mmap.path);
    bool is_given =
        known->known.binary.kind == BINARY_KERNEL && (options->kallsyms || options->vmlinux);
    struct image *image = !listed || is_given || mmap.build_id.size ? load_from_files(known) : NULL;

    if (!listed || is_given || (image && image->dwarf_file))
        return image;
    g_clear_pointer(&search->problem, g_free);
    g_array_set_size(search->attempts, 0);
    return listed_image(listed, &mmap, !options->no_demangle);
}

static struct image *load_python(struct known_image *known)
{
    if (g_hash_table_add(known->known.owner->python_files, (char *)known->known.binary.path))
        search_of(&known->known);
    return python_image(known->mmap.path);
}

/* NULL for JIT code. */
static struct image *image_of(struct binary *binary)
{
    struct known_image *known = (struct known_image *)binary;

    if (binary->kind == BINARY_JIT)
        return NULL;
    if (!known->image)
        known->image = binary->kind == BINARY_PYTHON ? load_python(known) : load_image(known);
    return known->image;
}

static struct jit *jit_of(struct known_jit *known)
{
    if (!known->jit)
        known->jit = jit_new(search_of(&known->known), &known->process);
    return known->jit;
}

/* What a parent compiled after the fork is not in the child. */
static const struct symbol *own_or_inherited_symbol(struct known_jit *known, uint64_t address,
                                                    uint64_t time)
{
    const struct symbol *symbol = NULL;

    for (; known && !symbol; known = known->parent) {
        symbol = jit_symbol(jit_of(known), address, time);
        time = known->process.started ?: NO_TIME;
    }
    return symbol;
}

uint64_t binary_code_id(struct binary *binary)
{
    struct image *image = image_of(binary);

    return image ? (uintptr_t)image : ((struct known_jit *)binary)->code_id;
}

uint64_t binary_address(struct binary *binary, uint64_t offset)
{
    struct image *image = image_of(binary);

    return image ? image_address(image, offset) : offset;
}

const struct symbol *binary_symbol(struct binary *binary, uint64_t address, uint64_t time)
{
    struct image *image = image_of(binary);

    return image ? image_symbol(image, address)
                 : own_or_inherited_symbol((struct known_jit *)binary, address, time);
}

bool binary_is_slow_to_name(struct binary *binary)
{
    return binary->kind == BINARY_FILE && image_of(binary)->is_slow_to_name;
}

const struct symbol *code_symbol(uint64_t code_id, uint64_t address)
{
    return image_symbol((void *)(uintptr_t)code_id, address);
}

bool binary_names_change(const struct binary *binary)
{
    const struct known_jit *known = (const struct known_jit *)binary;

    return binary->kind == BINARY_JIT &&
           (known->process.dump_path || !known->known.owner->header->modified);
}

size_t code_places(uint64_t code_id, uint64_t address, struct source_place *places, size_t capacity)
{
    return code_id % 2 ? 0
                       : image_places((void *)(uintptr_t)code_id, address, true, places, capacity);
}

size_t code_functions(uint64_t code_id, uint64_t address, struct source_place *places,
                      size_t capacity)
{
    return code_id % 2 ? 0
                       : image_places((void *)(uintptr_t)code_id, address, false, places, capacity);
}

size_t binary_places(struct binary *binary, uint64_t address, struct source_place *places,
                     size_t capacity)
{
    return code_places(binary_code_id(binary), address, places, capacity);
}

int binary_open_code(struct binary *binary)
{
    struct image *image = image_of(binary);

    return image ? file_reopen(image->files.code) : -1;
}

int binary_open_debug(struct binary *binary)
{
    struct image *image = image_of(binary);

    return image ? file_reopen(image->files.debug) : -1;
}

static bool has_jit_files(const struct known_jit *known)
{
    while (known && !(known->known.search && search_has_found(known->known.search)))
        known = known->parent;
    return known;
}

struct explanation binary_explain(struct binary *binary)
{
    struct image *image = image_of(binary);
    const struct search *search = search_of((struct known *)binary);
    const char *names = image                                       ? image_names(image)
                        : has_jit_files((struct known_jit *)binary) ? "jit"
                                                                    : NULL;
    bool has_lines = image && (image->dwarf_file || image->go || image->python);

    return (struct explanation){names, has_lines, search->problem, search->attempts};
}
