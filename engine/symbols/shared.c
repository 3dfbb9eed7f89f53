#include "symbols/shared.h"

#include <glib.h>
#include <pthread.h>

#include "base/hash.h"

struct entry {
    pthread_mutex_t lock;
    void *value;
};

static struct entry *entry_for(const char *key)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GHashTable *entries;

    pthread_mutex_lock(&lock);
    if (!entries)
        entries = g_hash_table_new(g_str_hash, g_str_equal);

    struct entry *entry = g_hash_table_lookup(entries, key);

    if (!entry) {
        entry = g_new0(struct entry, 1);
        pthread_mutex_init(&entry->lock, NULL);
        g_hash_table_insert(entries, g_strdup(key), entry);
    }
    pthread_mutex_unlock(&lock);
    return entry;
}

void *shared_get(const char *key, void *(*load)(void *context), void *context)
{
    struct entry *entry = entry_for(key);

    pthread_mutex_lock(&entry->lock);
    if (!entry->value)
        entry->value = load(context);
    pthread_mutex_unlock(&entry->lock);
    return entry->value;
}

struct copy {
    size_t size;
    _Alignas(max_align_t) uint8_t bytes[];
};

static bool is_copy_of(const struct copy *copy, const void *data, size_t size)
{
    return copy->size == size && memcmp(copy->bytes, data, size) == 0;
}

const void *shared_copy(const void *data, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct table copies;
    uint64_t key = hash_bytes((struct bytes){data, size});
    struct copy *copy;

    if (!size)
        return "";
    pthread_mutex_lock(&lock);
    while ((copy = table_get(&copies, key)) && !is_copy_of(copy, data, size))
        key++;
    if (!copy) {
        copy = g_malloc(sizeof(*copy) + size);
        copy->size = size;
        memcpy(copy->bytes, data, size);
        table_put(&copies, key, copy);
    }
    pthread_mutex_unlock(&lock);
    return copy->bytes;
}
