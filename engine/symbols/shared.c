#include "symbols/shared.h"

#include <glib.h>
#include <pthread.h>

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

const void *shared_copy(const void *bytes, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GHashTable *copies;
    GBytes *copy = g_bytes_new(bytes, size), *earlier;

    pthread_mutex_lock(&lock);
    if (!copies)
        copies = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    if ((earlier = g_hash_table_lookup(copies, copy)))
        g_bytes_unref(copy);
    else
        g_hash_table_add(copies, copy);
    pthread_mutex_unlock(&lock);
    return g_bytes_get_data(earlier ? earlier : copy, NULL);
}
