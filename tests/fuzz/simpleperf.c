/* The feature sections of simpleperf. The input is read as each of the three. */
#include "data/simpleperf.h"

static void read_names(G_GNUC_UNUSED void *path, void *value, G_GNUC_UNUSED void *unused)
{
    const GArray *symbols = ((const struct listed_file *)value)->symbols;

    for (size_t i = 0; i < symbols->len; i++) {
        struct bytes name = g_array_index(symbols, struct listed_symbol, i).name;

        g_free(g_memdup2(name.data, name.size));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = 91};
    struct bytes attr_bytes = {(const uint8_t *)&attr, sizeof(attr)}, section = {data, size};
    struct header *header = header_new(false);

    header_add_type(header, event_type_new(attr_bytes, (struct words){0}, false));
    header_add_feature(header, SIMPLEPERF_FILES, section);
    header_add_feature(header, SIMPLEPERF_META_INFO, section);
    header_add_feature(header, SIMPLEPERF_FILES_AS_PROTOBUF, section);
    g_hash_table_foreach(header->listed_files, read_names, NULL);
    header_free(header);
    return 0;
}
