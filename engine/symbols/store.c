#include "symbols/store.h"

#include "symbols/cache.h"
#include "symbols/search.h"

struct store {
    char *folder;
    struct cache *cache; /* NULL if it is not to be used, or cannot be */
    bool is_cache_open, is_standalone;
    struct attacher *attacher;
    unsigned failures;
    char *first_failure;
};

struct store *store_new(const struct store_options *options)
{
    char *folder = cache_folder(&(struct symbol_options){.build_id_dir = options->build_id_dir});
    struct store store = {
        .folder = folder,
        .cache = options->uses_cache ? cache_new(folder, options->cache_limit) : NULL,
        .is_standalone = options->is_standalone,
        .attacher = attacher_new(),
    };

    return g_memdup2(&store, sizeof(store));
}

void store_free(struct store *store)
{
    g_clear_pointer(&store->cache, cache_free);
    attacher_free(store->attacher);
    g_free(store->first_failure);
    g_free(store->folder);
    g_free(store);
}

const char *store_cache_folder(const struct store *store)
{
    return store->folder;
}

bool store_is_standalone(const struct store *store)
{
    return store->is_standalone;
}

void store_note_failure(struct store *store, const char *what, GError *error)
{
    if (error && !store->failures++)
        store->first_failure = g_strdup_printf("could not save %s: %s", what, error->message);
    g_clear_error(&error);
}

bool store_takes_binaries(struct store *store)
{
    GError *error = NULL;

    if (store->cache && !store->is_cache_open)
        store->is_cache_open = cache_open(store->cache, &error);
    if (error)
        g_clear_pointer(&store->cache, cache_free);
    store_note_failure(store, "binaries in the build-id cache", error);
    return store->cache || store->is_standalone;
}

int64_t store_cached_size(struct store *store, const struct item *item)
{
    return store->cache ? cache_use(store->cache, &item->id, item->name) : -1;
}

void store_attach(struct store *store, const char *name, int fd)
{
    GError *error = NULL;

    if (!attacher_has(store->attacher, name))
        attacher_add(store->attacher, name, fd, &error);
    store_note_failure(store, name, error);
}

void store_save_if_standalone(struct store *store, const struct item *item, const struct file *file)
{
    g_autofree char *name = symfs_cached(&item->id, item->name);

    if (file && store->is_standalone)
        store_attach(store, name, file->fd);
}

void store_save(struct store *store, const struct item *item, const struct file *file)
{
    GError *error = NULL;

    if (file && store->cache && store_cached_size(store, item) < 0)
        cache_add(store->cache, item->path, &item->id, item->name, file->fd, &error);
    store_note_failure(store, item->path, error);
    store_save_if_standalone(store, item, file);
}

void store_finish(struct store *store, int fd, GPtrArray *warnings)
{
    GError *error = NULL;

    attacher_write(store->attacher, fd, &error);
    store_note_failure(store, "files in the recording", error);
    if (!store->failures)
        return;

    g_autofree char *others = g_strdup_printf(" (nor %u more files)", store->failures - 1);

    warnings_add(warnings, "%s%s%s", store->first_failure, store->failures > 1 ? others : "",
                 store->is_standalone
                     ? ""
                     : ". Names will last only as long as the files that they come from");
}
