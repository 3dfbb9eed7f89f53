/* The input is read as an .eh_frame, as a .debug_frame, and as an .eh_frame_hdr with its entries.
 */
#include "symbols/cfi.h"

enum {
    ADDRESS = 0x2000,
    LOOK_UPS = 64,
};

static void look_up(struct cfi *cfi)
{
    struct cfi_program program;
    bool continues;

    for (uint64_t address = 0x1000; address < 0x1000 + 7 * LOOK_UPS; address += 7)
        if (cfi_find(cfi, address, &program))
            cfi_run(&program, address, &continues);
    cfi_free(cfi);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes bytes = {data, size};
    struct cfi_source source = {.address = ADDRESS, .address_size = size % 2 ? 4 : 8};

    source.view = file_view_of(bytes);
    look_up(cfi_new_indexed(source, ADDRESS));
    source.view = file_view_of(bytes);
    look_up(cfi_new(source));
    source.view = file_view_of(bytes);
    source.is_debug_frame = true;
    look_up(cfi_new(source));
    return 0;
}
