#include "export/packed_spans.h"

enum {
    VARINT_SIZE_MAX = 10,
    PACKED_SIZE_MAX = 5 * VARINT_SIZE_MAX,
};

static uint8_t *pack_varint(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = number | 0x80;
    *at++ = number;
    return at;
}

bool write_packed_spans(FILE *file, struct span_store *spans, int64_t origin)
{
    uint64_t previous = origin;
    char text[2 * PACKED_SIZE_MAX];
    int state = 0, saved = 0;

    for (size_t i = 0; i < span_store_count(spans); i++) {
        const struct span *span = span_store_get(spans, i);
        uint8_t bytes[PACKED_SIZE_MAX], *end = bytes;

        if (!span)
            return false;
        end = pack_varint(end, span->start - previous);
        end = pack_varint(end, (uint64_t)span->stop - span->start);
        end = pack_varint(end, span->style);
        end = pack_varint(end, span->detail);
        end = pack_varint(end, (uint64_t)span->value + 1);
        previous = span->start;
        fwrite_unlocked(
            text, 1, g_base64_encode_step(bytes, end - bytes, false, text, &state, &saved), file);
    }
    fwrite(text, 1, g_base64_encode_close(false, text, &state, &saved), file);
    return true;
}
