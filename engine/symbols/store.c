#include "symbols/store.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/copy.h"
#include "base/job_queue.h"
#include "symbols/cache.h"
#include "symbols/search.h"

enum {
    MOST_WAITING = 128 /* each holds a descriptor */
};

/* One file to be copied. */
struct job {
    struct file *file;
    char *attachment_name; /* or NULL */
    char *path, *name;     /* these and the id as in struct item; NULL if it is not for the cache */
    struct build_id id;
};

struct store {
    char *folder;
    struct cache *cache; /* NULL if it is not to be used, or cannot be */
    bool is_cache_open, is_standalone;
    struct attacher *attacher;
    struct job_queue *copies; /* from the first on, until they are awaited */

    pthread_mutex_t lock; /* of what follows */
    unsigned failures;
    char *first_failure;
};

struct store *store_new(const struct store_options *options)
{
    struct store *store = g_new0(struct store, 1);

    store->folder = cache_folder(&(struct symbol_options){.build_id_dir = options->build_id_dir});
    store->cache = options->uses_cache ? cache_new(store->folder, options->cache_limit) : NULL;
    store->is_standalone = options->is_standalone;
    store->attacher = attacher_new();
    pthread_mutex_init(&store->lock, NULL);
    return store;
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
    pthread_mutex_lock(&store->lock);
    if (error && !store->failures++)
        store->first_failure = g_strdup_printf("could not save %s: %s", what, error->message);
    pthread_mutex_unlock(&store->lock);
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

/* The copier */

/* A file of /proc has no size until it is read, and is slow to read. NULL if that fails. */
static struct file *copy_in_memory(struct file *file)
{
    int fd = memory_file((struct bytes){0});
    bool is_copied = fd >= 0 && copy_fully(file->fd, fd, UINT64_MAX) == 0;
    struct file *whole = file_adopt(fd, file->path);

    file_free(file);
    if (!is_copied)
        g_clear_pointer(&whole, file_free);
    return whole;
}

static void copy(void *data, void *context)
{
    struct job *job = data;
    struct store *store = context;
    struct file *file = job->file->status.st_size ? job->file : copy_in_memory(job->file);
    GError *not_cached = NULL, *not_attached = NULL;

    if (file && job->name && cache_use(store->cache, &job->id, job->name) < 0)
        cache_add(store->cache, job->path, &job->id, job->name, file->fd, &not_cached);
    if (file && job->attachment_name && !attacher_has(store->attacher, job->attachment_name))
        attacher_add(store->attacher, job->attachment_name, file->fd, &not_attached);
    store_note_failure(store, job->path, not_cached);
    store_note_failure(store, job->path ?: job->attachment_name, not_attached);
    file_free(file);
    g_free(job->attachment_name);
    g_free(job->path);
    g_free(job->name);
    g_free(job);
}

/* Either of item and attachment_name may be NULL. */
static void submit(struct store *store, const struct file *file, const struct item *item,
                   const char *attachment_name)
{
    struct file *held = file && (item || attachment_name)
                            ? file_adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->path)
                            : NULL;

    if (!held)
        return;

    struct job *job = g_new0(struct job, 1);

    if (item)
        *job = (struct job){
            .path = g_strdup(item->path), .name = g_strdup(item->name), .id = item->id};
    job->file = held;
    job->attachment_name = g_strdup(attachment_name);
    if (!store->copies)
        store->copies = job_queue_new(copy, store, MOST_WAITING);
    job_queue_add(store->copies, job);
}

void store_attach(struct store *store, const char *name, const struct file *file)
{
    submit(store, file, NULL, name);
}

static char *standalone_name(const struct store *store, const struct item *item)
{
    return store->is_standalone ? symfs_cached(&item->id, item->name) : NULL;
}

void store_save_if_standalone(struct store *store, const struct item *item, const struct file *file)
{
    g_autofree char *name = standalone_name(store, item);

    submit(store, file, NULL, name);
}

void store_save(struct store *store, const struct item *item, const struct file *file)
{
    g_autofree char *name = standalone_name(store, item);

    submit(store, file, file && store->cache && store_cached_size(store, item) < 0 ? item : NULL,
           name);
}

void store_finish(struct store *store, int fd, GPtrArray *warnings)
{
    GError *error = NULL;

    g_clear_pointer(&store->copies, job_queue_finish);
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

void store_free(struct store *store)
{
    g_clear_pointer(&store->copies, job_queue_finish);
    g_clear_pointer(&store->cache, cache_free);
    attacher_free(store->attacher);
    pthread_mutex_destroy(&store->lock);
    g_free(store->first_failure);
    g_free(store->folder);
    g_free(store);
}
