/* perf-PID.map and jitdump files. Each is read whole, and in two parts as if it were growing. */
#include <stdlib.h>

#include "symbols/file.h"
#include "symbols/jit_table.h"

static void compare(const struct jit_table *whole, const struct jit_table *grown, uint64_t address,
                    uint64_t time)
{
    bool is_reused;
    const struct jit_code *a = jit_table_find(whole, address, time, &is_reused);
    const struct jit_code *b = jit_table_find(grown, address, time, &is_reused);

    if (!a != !b || (a && (strcmp(a->symbol.name, b->symbol.name) != 0 ||
                           address < a->symbol.start || address >= a->symbol.end)))
        abort();
    if (a &&
        jit_symbol_place(&a->symbol, address).line != jit_symbol_place(&b->symbol, address).line)
        abort();
}

static void check(file_parser parse, const uint8_t *data, size_t size)
{
    struct jit_table *whole = jit_table_new(), *grown = jit_table_new();
    size_t used = parse(grown, (struct bytes){data, size / 2});

    parse(grown, (struct bytes){data + used, size - used});
    parse(whole, (struct bytes){data, size});
    for (uint64_t address = 0x10000; address < 0x11000; address += 0x47) {
        compare(whole, grown, address, 150);
        compare(whole, grown, address, NO_TIME);
    }
    jit_table_free(whole);
    jit_table_free(grown);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(jit_parse_map, data, size);
    check(jit_parse_dump, data, size);
    return 0;
}
