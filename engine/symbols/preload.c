#include "symbols/preload.h"

#include "base/pages.h"
#include <pthread.h>

struct preload {
    pthread_t thread;
    struct symbol_options options;
    struct header header; /* a shallow copy, since the session's may still learn things */
    struct mmap_record kernel;
};

static void *ask_for_a_name(void *data)
{
    pages_use_for_thread();
    struct preload *preload = data;
    struct binaries *binaries = binaries_new(&preload->options, &preload->header);
    uint64_t start;
    struct binary *kernel = binaries_for_mmap(binaries, &preload->kernel, true, 0, &start);

    binary_symbol(kernel, binary_address(kernel, start), NO_TIME);
    binaries_free(binaries);
    return NULL;
}

static void preload_free(struct preload *preload)
{
    g_hash_table_unref(preload->header.build_ids);
    g_free(preload);
}

struct preload *preload_kernel(const struct symbol_options *options, const struct header *header,
                               struct mmap_record kernel)
{
    struct preload *preload = g_new(struct preload, 1);

    *preload = (struct preload){.options = *options, .header = *header, .kernel = kernel};
    preload->header.build_ids = g_hash_table_new(g_str_hash, g_str_equal);
    if (pthread_create(&preload->thread, NULL, ask_for_a_name, preload) != 0)
        g_clear_pointer(&preload, preload_free);
    return preload;
}

void preload_finish(struct preload *preload)
{
    if (!preload)
        return;
    pthread_join(preload->thread, NULL);
    preload_free(preload);
}
