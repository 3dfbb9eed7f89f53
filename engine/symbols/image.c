#include "symbols/image.h"

#include <inttypes.h>
#include <unistd.h>

#include "symbols/shared.h"

enum {
    SMALLEST_PAGE = 4096,
    MANY_SYMBOLS = 50000, /* a few milliseconds of reading and sorting */
};

void *image_new(void *model)
{
    struct image *image = g_memdup2(model, sizeof(*image));

    pthread_mutex_init(&image->symbols_lock, NULL);
    pthread_mutex_init(&image->lock, NULL);
    return image;
}

struct image *image_of_table(const char *path, struct symbol_table *symbols, const char *names)
{
    g_autofree char *key = g_strdup_printf("table %p %s", (void *)symbols, path);

    return shared_get(key, image_new, &(struct image){.symbols = symbols, .names = names});
}

/* Returns what kind of table they came from, or NULL. */
static const char *add_names(struct symbol_table *table, const struct elf_file *code,
                             const struct elf_file *debug, const struct go_table *go)
{
    if (add_elf_symbols(table, debug, SHT_SYMTAB) || add_elf_symbols(table, code, SHT_SYMTAB))
        return "symtab";

    /* MiniDebugInfo holds just the functions that .dynsym lacks. */
    bool has_mini = add_mini_debug_info(table, code);
    bool has_dynamic = add_elf_symbols(table, code, SHT_DYNSYM);

    if (go)
        go_table_add_symbols(go, table);
    return go ? "gopclntab" : has_mini ? "minidebuginfo" : has_dynamic ? "dynsym" : NULL;
}

static GArray *segments_of_code(const struct elf_file *code)
{
    GArray *segments = elf_segments(code);

    for (size_t i = 0; i < segments->len; i++)
        g_array_index(segments, struct segment, i).offset += code->file->member_offset;
    return segments;
}

/* A debug file keeps its segments' addresses but not their offsets. The mapping has that. */
static GArray *code_segment_of_debug_file(const struct elf_file *debug, uint64_t code_offset)
{
    g_autoptr(GArray) all = elf_segments(debug);
    GArray *segments = g_array_new(false, false, sizeof(struct segment));

    for (size_t i = 0; i < all->len && !segments->len; i++) {
        struct segment segment = g_array_index(all, struct segment, i);
        struct segment mapped = {code_offset, segment.address & -(uint64_t)SMALLEST_PAGE,
                                 UINT32_MAX, true};

        if (segment.executable)
            g_array_append_val(segments, mapped);
    }
    return segments;
}

static bool find_landmark(const struct elf_file *elf, const char *landmark, uint64_t *address)
{
    struct elf_symbols symbols = elf_symbols_of(elf, elf_section_of_type(elf, SHT_SYMTAB));
    GElf_Sym symbol;

    for (size_t i = 0; i < symbols.count; i++) {
        if (g_strcmp0(elf_symbol_at(&symbols, i, &symbol), landmark) == 0) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}

static uint64_t shift_of(const struct placing *placing, const struct elf_file *code,
                         const struct elf_file *debug)
{
    uint64_t linked;

    if (!placing->landmark)
        return placing->address;
    if (find_landmark(debug, placing->landmark, &linked) ||
        find_landmark(code, placing->landmark, &linked))
        return placing->address - linked;
    return 0;
}

/* The DWARF of a module would need relocating. */
static bool has_usable_dwarf(const struct elf_file *elf)
{
    return elf_has_dwarf(elf) && elf->header.e_type != ET_REL;
}

static bool has_many_symbols(const struct elf_file *elf)
{
    return elf_section_of_type(elf, SHT_SYMTAB).header.sh_size >= MANY_SYMBOLS * sizeof(GElf_Sym);
}

static void read_symbols(struct image *image, const struct elf_file *code,
                         const struct elf_file *debug)
{
    image->symbols = symbol_table_new(image->demangle);
    image->names = add_names(image->symbols, code, debug, image->go);
    symbol_table_shift(image->symbols, image->shift);
}

struct request {
    struct elf_files files; /* loading takes them */
    struct placing placing;
    bool demangle;
};

static void *load(void *context)
{
    struct request *request = context;
    struct image image = {.files = request->files, .demangle = request->demangle};
    struct elf_file code, debug;

    request->files = (struct elf_files){0};
    elf_file_begin(&code, image.files.code);
    elf_file_begin(&debug, image.files.debug);
    image.dwarf_file = has_usable_dwarf(&debug)  ? image.files.debug
                       : has_usable_dwarf(&code) ? image.files.code
                                                 : NULL;
    image.go = image.dwarf_file ? NULL : go_table_open(image.files.code);
    if (request->placing.in_kernel)
        image.shift = shift_of(&request->placing, &code, &debug);
    else if (code.elf)
        image.segments = segments_of_code(&code);
    else
        image.segments = code_segment_of_debug_file(&debug, request->placing.code_offset);
    image.plt = plt_extent(&code);
    image.is_slow_to_name = has_many_symbols(&code) || has_many_symbols(&debug);
    image.lacks_symbols = image.is_slow_to_name;
    if (image.is_slow_to_name) {
        image.unread_code = file_reopen(image.files.code);
        image.unread_debug = file_reopen(image.files.debug);
    } else {
        read_symbols(&image, &code, &debug);
    }
    elf_file_end(&code);
    elf_file_end(&debug);
    file_rest(image.files.code);
    file_rest(image.files.debug);
    file_rest(image.files.dwz);
    return image_new(&image);
}

struct image *image_of_files(const char *path, struct elf_files files, struct placing placing,
                             bool demangle)
{
    if (!files.code && !files.debug)
        return image_of_table(path, NULL, NULL);

    struct request request = {files, placing, demangle};
    g_autoptr(GString) key = g_string_new("elf ");

    file_identify(files.code, key);
    file_identify(files.debug, key);
    file_identify(files.dwz, key);
    g_string_append_printf(key, "%d %" PRIx64 " %s", demangle, placing.address, path);

    struct image *image = shared_get(key->str, load, &request);

    elf_files_clear(&request.files);
    return image;
}

uint64_t image_address(const struct image *image, uint64_t offset)
{
    for (size_t i = 0; image->segments && i < image->segments->len; i++) {
        const struct segment *segment = &g_array_index(image->segments, struct segment, i);

        if (offset - segment->offset < segment->size)
            return offset - segment->offset + segment->address;
    }
    return offset;
}

/* Takes fd over. */
static void begin_unread(struct elf_file *elf, const struct file *file, int fd)
{
    if (file_is_overwritten(file)) {
        close(fd);
        fd = -1;
    }
    elf_file_adopt(elf, file, fd);
}

static struct symbol_table *symbols_of(struct image *image)
{
    if (!image->lacks_symbols)
        return image->symbols;
    pthread_mutex_lock(&image->symbols_lock);
    if (image->lacks_symbols) {
        struct elf_file code, debug;

        begin_unread(&code, image->files.code, image->unread_code);
        begin_unread(&debug, image->files.debug, image->unread_debug);
        read_symbols(image, &code, &debug);
        elf_file_end(&code);
        elf_file_end(&debug);
        image->lacks_symbols = false;
    }
    pthread_mutex_unlock(&image->symbols_lock);
    return image->symbols;
}

const char *image_names(struct image *image)
{
    symbols_of(image);
    return image->names;
}

static struct symbol_table *stubs_of(struct image *image)
{
    pthread_mutex_lock(&image->lock);
    if (!image->stubs) {
        struct elf_file code;

        image->stubs = symbol_table_new(false);
        if (elf_file_begin(&code, image->files.code))
            add_plt_stubs(image->stubs, &code, image->symbols, image->demangle);
        elf_file_end(&code);
    }
    pthread_mutex_unlock(&image->lock);
    return image->stubs;
}

const struct symbol *image_symbol(struct image *image, uint64_t address)
{
    if (image->python)
        return &image->python->symbol;

    struct symbol_table *table = symbols_of(image);

    /* Stubs come first, since a miss among the functions has the data's symbols sorted. */
    bool is_in_plt = image->segments && image->plt.start <= address && address < image->plt.end;
    const struct symbol *stub = is_in_plt ? symbol_table_find(stubs_of(image), address) : NULL;

    return stub || !table ? stub : symbol_table_find(table, address);
}

size_t image_places(struct image *image, uint64_t address, bool with_lines,
                    struct source_place *places, size_t capacity)
{
    size_t count = 0;

    if (image->python && capacity) {
        *places = (struct source_place){image->python->symbol.name, image->python->file, address};
        return 1;
    }
    if (image->go && !file_is_overwritten(image->files.code))
        return go_table_places(image->go, address, places, capacity);
    if (!image->dwarf_file || file_is_overwritten(image->dwarf_file) ||
        file_is_overwritten(image->files.dwz))
        return 0;
    pthread_mutex_lock(&image->lock);
    if (!image->tried_debug_info)
        image->debug_info = debug_info_open(image->dwarf_file, image->files.dwz, image->demangle);
    image->tried_debug_info = true;
    if (image->debug_info)
        count = debug_info_places(image->debug_info, address - image->shift, with_lines, places,
                                  capacity);
    pthread_mutex_unlock(&image->lock);
    return count;
}
