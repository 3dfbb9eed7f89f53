#include "record/appender.h"

#include <errno.h>

#include "base/write.h"
#include "record/layout.h"

/* However badly this much compresses, it fits in one record. */
enum {
    PIECE_SIZE = 60000
};

void appender_init(struct appender *appender, int fd, int level)
{
    *appender = (struct appender){.fd = fd, .pending = g_byte_array_new()};
    if (level && (appender->zstd = ZSTD_createCCtx()))
        ZSTD_CCtx_setParameter(appender->zstd, ZSTD_c_compressionLevel, level);
}

void appender_clear(struct appender *appender)
{
    g_byte_array_unref(appender->pending);
    ZSTD_freeCCtx(appender->zstd);
}

void appender_add(struct appender *appender, const struct perf_event_header *record)
{
    if (appender->fd >= 0)
        g_byte_array_append(appender->pending, (const uint8_t *)record, record->size);
}

static void put(struct appender *appender, const void *data, size_t size)
{
    if (appender->fd >= 0 && !appender->error)
        appender->error = write_fully(appender->fd, data, size, NULL);
    appender->written += size;
}

/* All pieces are one zstd stream, flushed after each so that an unfinished file can be read. */
static void put_compressed(struct appender *appender, const uint8_t *piece, size_t size)
{
    struct {
        struct perf_event_header header;
        uint8_t data[UINT16_MAX - RECORD_HEADER_SIZE];
    } record;
    ZSTD_inBuffer in = {piece, size, 0};
    ZSTD_outBuffer out = {record.data, sizeof(record.data), 0};

    if (ZSTD_compressStream2(appender->zstd, &out, &in, ZSTD_e_flush))
        appender->error = ENOMEM;
    record.header = (struct perf_event_header){RECORD_COMPRESSED, 0, RECORD_HEADER_SIZE + out.pos};
    put(appender, &record, record.header.size);
}

void appender_flush(struct appender *appender)
{
    GByteArray *pending = appender->pending;

    if (!appender->zstd)
        put(appender, pending->data, pending->len);
    for (size_t at = 0; appender->zstd && at < pending->len; at += PIECE_SIZE)
        put_compressed(appender, pending->data + at, MIN(pending->len - at, PIECE_SIZE));
    appender->given += pending->len;
    g_byte_array_set_size(pending, 0);
}

void appender_end_round(struct appender *appender)
{
    appender_flush(appender);
    put(appender, &FINISHED_ROUND, RECORD_HEADER_SIZE);
}
