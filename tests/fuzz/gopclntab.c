/* The table of a Go program's functions, inlined calls and lines. */
#include <unistd.h>

#include "symbols/go_table.h"

static void look_up(const struct go_table *table, struct symbol_table *symbols, uint64_t address)
{
    struct source_place places[16];
    size_t count = go_table_places(table, address, places, G_N_ELEMENTS(places));

    symbol_table_find(symbols, address);
    for (size_t i = 0; i < count; i++)
        g_free(g_strconcat(places[i].function, places[i].file, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file file = {.fd = memory_file((struct bytes){data, size})};
    struct go_table *table = go_table_open(&file);

    if (table) {
        struct symbol_table *symbols = symbol_table_new(false);

        go_table_add_symbols(table, symbols);
        for (uint64_t address = 0x1000; address < 0x1040; address += 3)
            look_up(table, symbols, address);
        symbol_table_free(symbols);
        go_table_free(table);
    }
    close(file.fd);
    return 0;
}
