#include "data/reader.h"

#include <pthread.h>

enum {
    DELIVERIES = 32,
    WAKE_AT = DELIVERIES / 4, /* a producer that is ahead sleeps until this many are free */
    WORTH_A_THREAD = 1 << 20, /* bytes of a file */
};

/* Deliveries go round a ring: the consumer has number `consumed`; those up to `produced` wait. */
struct reader {
    struct source *source;
    struct delivery *ring[DELIVERIES];
    uint64_t produced, consumed;

    bool may_use_thread, has_thread, stopping;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

struct reader *reader_new(struct source *source, bool may_use_thread)
{
    struct reader *reader = g_new0(struct reader, 1);

    reader->source = source;
    reader->may_use_thread = may_use_thread;
    pthread_mutex_init(&reader->lock, NULL);
    pthread_cond_init(&reader->changed, NULL);
    return reader;
}

static struct delivery *fill(struct reader *reader, uint64_t number)
{
    struct delivery **slot = &reader->ring[number % DELIVERIES];

    if (!*slot)
        *slot = delivery_new();
    source_fill(reader->source, *slot);
    return *slot;
}

static uint64_t free_slots(const struct reader *reader)
{
    return DELIVERIES - 1 - (reader->produced - reader->consumed);
}

static void *read_ahead(void *data)
{
    struct reader *reader = data;

    for (bool more = true; more;) {
        more = !fill(reader, reader->produced + 1)->is_last;
        pthread_mutex_lock(&reader->lock);
        reader->produced++;
        pthread_cond_signal(&reader->changed);
        while (more && !reader->stopping && !free_slots(reader))
            pthread_cond_wait(&reader->changed, &reader->lock);
        more &= !reader->stopping;
        pthread_mutex_unlock(&reader->lock);
    }
    return NULL;
}

/* A pipe has no total, and a file that is being recorded outgrows its own. */
static bool is_small_file(const struct source_progress *progress)
{
    return progress->bytes_total &&
           MAX(progress->bytes_total, progress->bytes_read) < WORTH_A_THREAD;
}

struct delivery *reader_next(struct reader *reader)
{
    if (!reader->has_thread) {
        struct delivery *delivery = fill(reader, 0);

        if (reader->may_use_thread && !delivery->is_last && !is_small_file(&delivery->progress))
            reader->has_thread = pthread_create(&reader->thread, NULL, read_ahead, reader) == 0;
        return delivery;
    }
    pthread_mutex_lock(&reader->lock);
    while (reader->produced == reader->consumed)
        pthread_cond_wait(&reader->changed, &reader->lock);
    reader->consumed++;
    if (free_slots(reader) >= WAKE_AT)
        pthread_cond_signal(&reader->changed);
    pthread_mutex_unlock(&reader->lock);
    return reader->ring[reader->consumed % DELIVERIES];
}

void reader_free(struct reader *reader)
{
    if (reader->has_thread) {
        pthread_mutex_lock(&reader->lock);
        reader->stopping = true;
        pthread_cond_signal(&reader->changed);
        pthread_mutex_unlock(&reader->lock);
        pthread_join(reader->thread, NULL);
    }
    for (size_t i = 0; i < DELIVERIES; i++)
        g_clear_pointer(&reader->ring[i], delivery_free);
    pthread_cond_destroy(&reader->changed);
    pthread_mutex_destroy(&reader->lock);
    g_free(reader);
}
