#include "symbols/shared.h"

#include <glib.h>
#include <pthread.h>

#include "base/cursor.h"
#include "base/table.h"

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

static unsigned bytes_hash(const void *data)
{
    const struct bytes *bytes = data;
    struct cursor at = cursor_over(bytes->data, bytes->size, false);
    uint64_t hash = 0;

    while (cursor_left(&at))
        hash = hash_mix(hash + (cursor_left(&at) >= 8 ? cursor_u64(&at) : cursor_u8(&at)));
    return hash;
}

static gboolean bytes_equal(const void *first, const void *second)
{
    const struct bytes *a = first, *b = second;

    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

const void *shared_copy(const void *data, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GHashTable *copies;

    pthread_mutex_lock(&lock);
    if (!copies)
        copies = g_hash_table_new(bytes_hash, bytes_equal);

    struct bytes *copy = g_hash_table_lookup(copies, &(struct bytes){data, size});

    if (!copy) {
        copy = g_memdup2(&(struct bytes){g_memdup2(data, size), size}, sizeof(*copy));
        g_hash_table_add(copies, copy);
    }
    pthread_mutex_unlock(&lock);
    return copy->data;
}
