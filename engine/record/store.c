#include "record/store.h"

#include <errno.h>

#include "base/write.h"
#include "record/layout.h"

/* However badly this much compresses, it fits in one record. */
enum {
    PIECE_SIZE = 60000
};

void store_init(struct store *store, int fd, int level)
{
    *store = (struct store){.fd = fd, .pending = g_byte_array_new()};
    if (level && (store->zstd = ZSTD_createCCtx()))
        ZSTD_CCtx_setParameter(store->zstd, ZSTD_c_compressionLevel, level);
}

void store_clear(struct store *store)
{
    g_byte_array_unref(store->pending);
    ZSTD_freeCCtx(store->zstd);
}

void store_add(struct store *store, const struct perf_event_header *record)
{
    if (store->fd >= 0)
        g_byte_array_append(store->pending, (const uint8_t *)record, record->size);
}

static void put(struct store *store, const void *data, size_t size)
{
    if (store->fd >= 0 && !store->error)
        store->error = write_fully(store->fd, data, size, NULL);
    store->written += size;
}

/* All pieces are one zstd stream, flushed after each so that an unfinished file can be read. */
static void put_compressed(struct store *store, const uint8_t *piece, size_t size)
{
    struct {
        struct perf_event_header header;
        uint8_t data[UINT16_MAX - RECORD_HEADER_SIZE];
    } record;
    ZSTD_inBuffer in = {piece, size, 0};
    ZSTD_outBuffer out = {record.data, sizeof(record.data), 0};

    if (ZSTD_compressStream2(store->zstd, &out, &in, ZSTD_e_flush))
        store->error = ENOMEM;
    record.header = (struct perf_event_header){RECORD_COMPRESSED, 0, RECORD_HEADER_SIZE + out.pos};
    put(store, &record, record.header.size);
}

void store_flush(struct store *store)
{
    GByteArray *pending = store->pending;

    if (!store->zstd)
        put(store, pending->data, pending->len);
    for (size_t at = 0; store->zstd && at < pending->len; at += PIECE_SIZE)
        put_compressed(store, pending->data + at, MIN(pending->len - at, PIECE_SIZE));
    store->given += pending->len;
    g_byte_array_set_size(pending, 0);
}

void store_end_round(struct store *store)
{
    store_flush(store);
    put(store, &FINISHED_ROUND, RECORD_HEADER_SIZE);
}
