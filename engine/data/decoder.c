#include "data/decoder.h"

#include <glib.h>
#include <lzma.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    ZLIB_WITH_GZIP_HEADER = MAX_WBITS + 16,
    LOG_OF_LARGEST_WINDOW = 31, /* that of zstd --long=31 */
};

struct decoder {
    enum file_kind kind;
    bool is_between_streams;
    z_stream gzip;
    lzma_stream xz;
    ZSTD_DCtx *zstd;
};

struct decoder *decoder_new(enum file_kind kind)
{
    struct decoder decoder = {.kind = kind, .is_between_streams = true};

    return kind == KIND_GZIP || kind == KIND_XZ || kind == KIND_ZSTD
               ? g_memdup2(&decoder, sizeof(decoder))
               : NULL;
}

void decoder_free(struct decoder *decoder)
{
    inflateEnd(&decoder->gzip);
    lzma_end(&decoder->xz);
    ZSTD_freeDCtx(decoder->zstd);
    g_free(decoder);
}

static bool run_gzip(struct decoder *decoder, struct cursor *packed, void *plain, size_t *size)
{
    z_stream *gzip = &decoder->gzip;

    if (decoder->is_between_streams &&
        (gzip->state ? inflateReset(gzip) : inflateInit2(gzip, ZLIB_WITH_GZIP_HEADER)) != Z_OK)
        return false;
    gzip->next_in = packed->at;
    gzip->avail_in = MIN(cursor_left(packed), UINT_MAX);
    gzip->next_out = plain;
    gzip->avail_out = MIN(*size, UINT_MAX);

    int result = inflate(gzip, Z_NO_FLUSH);

    packed->at = gzip->next_in;
    *size = gzip->next_out - (uint8_t *)plain;
    decoder->is_between_streams = result == Z_STREAM_END;
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR;
}

static bool run_xz(struct decoder *decoder, struct cursor *packed, void *plain, size_t *size)
{
    lzma_stream *xz = &decoder->xz;

    if (decoder->is_between_streams &&
        lzma_stream_decoder(xz, UINT64_C(1) << LOG_OF_LARGEST_WINDOW, 0) != LZMA_OK)
        return false;
    xz->next_in = packed->at;
    xz->avail_in = cursor_left(packed);
    xz->next_out = plain;
    xz->avail_out = *size;

    lzma_ret result = lzma_code(xz, LZMA_RUN);

    packed->at = xz->next_in;
    *size -= xz->avail_out;
    decoder->is_between_streams = result == LZMA_STREAM_END;
    return result == LZMA_OK || result == LZMA_STREAM_END || result == LZMA_BUF_ERROR;
}

static bool run_zstd(struct decoder *decoder, struct cursor *packed, void *plain, size_t *size)
{
    if (!decoder->zstd) {
        if (!(decoder->zstd = ZSTD_createDCtx()))
            return false;
        ZSTD_DCtx_setParameter(decoder->zstd, ZSTD_d_windowLogMax, LOG_OF_LARGEST_WINDOW);
    }

    ZSTD_inBuffer in = {packed->at, cursor_left(packed), 0};
    ZSTD_outBuffer out = {plain, *size, 0};
    size_t result = ZSTD_decompressStream(decoder->zstd, &out, &in);

    cursor_take(packed, in.pos);
    *size = out.pos;
    decoder->is_between_streams = result == 0;
    return !ZSTD_isError(result);
}

bool decoder_run(struct decoder *decoder, struct cursor *packed, void *plain, size_t *size)
{
    /* Zeros may pad a stream. */
    while (decoder->is_between_streams && cursor_left(packed) && !*packed->at)
        packed->at++;
    if (decoder->is_between_streams && !cursor_left(packed)) {
        *size = 0;
        return true;
    }
    return (decoder->kind == KIND_GZIP ? run_gzip
            : decoder->kind == KIND_XZ ? run_xz
                                       : run_zstd)(decoder, packed, plain, size);
}

bool decoder_is_whole(const struct decoder *decoder)
{
    return decoder->is_between_streams;
}
