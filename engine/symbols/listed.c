#include "symbols/listed.h"

#include <inttypes.h>

#include "symbols/shared.h"

struct request {
    const struct listed_file *file;
    struct segment segment;
    bool demangle;
};

/* From the offsets that binaries_for_mmap() gives to the addresses of the list. */
static struct segment segment_of(const struct listed_file *file, const struct mmap_record *mmap)
{
    struct segment segment = {.size = UINT64_MAX, .executable = true};

    if (file->kind == LISTED_SYMBOL_MAP || mmap->prot & SIMPLEPERF_PROT_JIT) {
        segment.offset = mmap->offset;
        segment.address = mmap->start;
    } else if (file->kind == LISTED_MODULE) {
        segment.offset = mmap->start + (file->has_code_offset ? file->code_offset : 0);
        segment.address = file->code_address;
    } else if (file->kind == LISTED_ELF) {
        segment.offset = file->has_code_offset ? file->code_offset : mmap->offset;
        segment.address = file->code_address;
    }
    return segment;
}

static void *load(void *context)
{
    const struct request *request = context;
    const GArray *listed = request->file->symbols;
    struct image image = {.symbols = symbol_table_new(request->demangle),
                          .names = "record",
                          .segments = g_array_new(false, false, sizeof(struct segment))};

    g_array_append_val(image.segments, request->segment);
    for (size_t i = 0; i < listed->len; i++) {
        const struct listed_symbol *symbol = &g_array_index(listed, struct listed_symbol, i);

        if (!symbol->name.size || symbol->start + symbol->size <= symbol->start)
            continue;

        size_t name = symbol_table_add_text(image.symbols, (const char *)symbol->name.data,
                                            symbol->name.size);

        symbol_table_add(image.symbols, &(struct symbol_entry){.name = name,
                                                               .start = symbol->start,
                                                               .end = symbol->start + symbol->size,
                                                               .binding = STB_GLOBAL});
    }
    return image_new(&image);
}

struct image *listed_image(const struct listed_file *file, const struct mmap_record *mmap,
                           bool demangle)
{
    struct request request = {file, segment_of(file, mmap), demangle};
    g_autofree char *key =
        g_strdup_printf("listed %p %" PRIx64 " %d", shared_copy(file->entry.data, file->entry.size),
                        request.segment.address - request.segment.offset, demangle);

    return shared_get(key, load, &request);
}
