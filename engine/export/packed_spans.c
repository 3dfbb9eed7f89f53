#include "export/packed_spans.h"

#include "export/varint.h"

enum {
    /* Base64 takes three bytes at a time, so only the last chunk is padded. */
    CHUNK_SIZE = 3 << 14
};

static void write_base64(FILE *file, GString *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes->str, size);

    fputs(text, file);
    g_string_erase(bytes, 0, size);
}

bool write_packed_spans(FILE *file, struct span_store *spans, int64_t origin)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    uint64_t previous = origin;

    for (size_t i = 0; i < span_store_count(spans); i++) {
        const struct span *span = span_store_get(spans, i);

        if (!span)
            return false;
        put_varint(bytes, span->start - previous);
        put_varint(bytes, (uint64_t)span->stop - span->start);
        put_varint(bytes, span->style);
        put_varint(bytes, span->detail);
        put_varint(bytes, (uint64_t)span->value + 1);
        previous = span->start;
        if (bytes->len >= CHUNK_SIZE)
            write_base64(file, bytes, CHUNK_SIZE);
    }
    write_base64(file, bytes, bytes->len);
    return true;
}
