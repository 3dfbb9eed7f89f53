#include "symbols/unpack.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

/* Deflate cannot do better than this, and symbols come nowhere near it in any format. */
enum {
    BEST_RATIO = 1032
};

/* Each returns the size of the result, or 0 if that failed or did not fit. */

static size_t inflate_into(bool gzip, struct bytes packed, void *out, size_t room)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t size;
    bool done =
        inflater && (gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
                        inflater, packed.data, packed.size, out, room, &size) == LIBDEFLATE_SUCCESS;

    libdeflate_free_decompressor(inflater);
    return done ? size : 0;
}

static size_t unzstd_into(struct bytes packed, void *out, size_t room)
{
    size_t size = ZSTD_decompress(out, room, packed.data, packed.size);

    return ZSTD_isError(size) ? 0 : size;
}

static size_t unxz_into(struct bytes packed, void *out, size_t room)
{
    uint64_t memory_limit = 1 << 30;
    size_t used = 0, size = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_limit, LZMA_CONCATENATED, NULL, packed.data,
                                                &used, packed.size, out, &size, room);

    return result == LZMA_OK ? size : 0;
}

static GBytes *unpack_within(enum packing packing, struct bytes packed, size_t room)
{
    void *out = g_try_malloc(room);

    if (!out)
        return NULL;

    size_t size = packing == PACKING_XZ ? unxz_into(packed, out, room)
                  : packing == PACKING_ZSTD
                      ? unzstd_into(packed, out, room)
                      : inflate_into(packing == PACKING_GZIP, packed, out, room);

    if (size)
        return g_bytes_new_take(g_realloc(out, size), size);
    g_free(out);
    return NULL;
}

/* Room that is never written to costs nothing, so an unknown size gets the most it could be. */
GBytes *unpack(enum packing packing, struct bytes packed, uint64_t size)
{
    uint64_t most = (uint64_t)packed.size * BEST_RATIO;

    if (size > most)
        return NULL;
    return unpack_within(packing, packed, size ? size : MIN(most, 1 << 30));
}
