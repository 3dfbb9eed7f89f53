#include "data/stream.h"

#include <inttypes.h>

enum {
    MAX_TRACING_SIZE = 256 << 20
};

void stream_init(struct stream *stream, struct input input, bool swap, struct chunk_pool *pool,
                 GPtrArray *warnings)
{
    *stream = (struct stream){.input = input, .swap = swap, .pool = pool, .warnings = warnings};
}

void stream_clear(struct stream *stream)
{
    input_close(&stream->input);
    g_clear_pointer(&stream->outer.chunk, chunk_unref);
    g_clear_pointer(&stream->inner.chunk, chunk_unref);
    ZSTD_freeDStream(g_steal_pointer(&stream->zstd));
}

static size_t window_size(const struct window *window)
{
    return window->end - window->begin;
}

static const uint8_t *window_start(const struct window *window)
{
    return window->chunk->bytes + window->begin;
}

/* Makes room for the window to grow to `needed` bytes, moving what it has to a new chunk. */
static void window_reserve(struct window *window, struct chunk_pool *pool, size_t needed)
{
    if (window->chunk && window->begin + needed <= window->chunk->size)
        return;

    struct window moved = {.chunk = chunk_get(pool, needed), .end = window_size(window)};

    if (moved.end)
        memcpy(moved.chunk->bytes, window_start(window), moved.end);
    chunk_unref(window->chunk);
    *window = moved;
}

/* The bytes that the window needs for its first record to be whole; 0 if that one is nonsense. */
static inline size_t bytes_needed(const struct window *window, bool swap)
{
    if (window_size(window) < RECORD_HEADER_SIZE)
        return RECORD_HEADER_SIZE;

    const uint8_t *start = window_start(window);
    size_t size = load16(start + 6, swap);
    uint32_t kind = load32(start, swap);

    if (G_UNLIKELY(kind == SIMPLEPERF_TRACING_DATA || kind == SIMPLEPERF_KALLSYMS))
        size |= (size_t)load16(start + 4, swap) << 16;
    if (size < RECORD_HEADER_SIZE || size > MAX_TRACING_SIZE)
        return 0;
    if (kind == RECORD_TRACING_DATA && size >= 12 && window_size(window) >= size &&
        !formats_are_within(start, swap)) {
        size_t formats = load32(start + RECORD_HEADER_SIZE, swap);

        return formats <= MAX_TRACING_SIZE ? size + formats : 0;
    }
    return size;
}

static inline void take_record(struct stream *stream, struct window *window, size_t size,
                               struct record *record)
{
    const uint8_t *start = window_start(window);
    uint32_t kind = load32(start, stream->swap);
    bool is_known = kind < RECORD_KERNEL_END || (kind >= RECORD_ATTR && kind < RECORD_KIND_END);

    *record = (struct record){.bytes = start,
                              .time = NO_TIME,
                              .size = size,
                              .misc = load16(start + 4, stream->swap),
                              .kind = is_known                          ? kind
                                      : kind == SIMPLEPERF_TRACING_DATA ? RECORD_TRACING_DATA
                                                                        : 0,
                              .swap = stream->swap};
    stream_pass(stream, window, size);
}

/* All compressed records are one zstd stream, and the records inside straddle them. */
static void start_inflating(struct stream *stream, const struct record *record)
{
    struct cursor body = record_body(record);
    uint64_t size = record->kind == RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);

    if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
        g_error("out of memory");
    stream->compressed = (ZSTD_inBuffer){.src = body.at, .size = MIN(size, cursor_left(&body))};
    stream->may_inflate = stream->compressed.size; /* zstd counts idle calls, and gives up */
}

static bool inflate(struct stream *stream, size_t needed, GError **error)
{
    struct window *inner = &stream->inner;

    window_reserve(inner, stream->pool, needed);

    ZSTD_outBuffer room = {inner->chunk->bytes, inner->chunk->size, inner->end};
    size_t result = ZSTD_decompressStream(stream->zstd, &room, &stream->compressed);

    if (ZSTD_isError(result))
        return fail(error, "the compressed record at offset %" PRIu64 " is damaged: %s",
                    stream->offset, ZSTD_getErrorName(result));
    inner->end = room.pos;
    stream->may_inflate = stream->compressed.pos < stream->compressed.size || room.pos == room.size;
    return true;
}

/* The pieces come together where decompressed records do. */
static void join_piece(struct stream *stream, const struct record *piece)
{
    struct window *inner = &stream->inner;
    size_t size = piece->size - RECORD_HEADER_SIZE;

    window_reserve(inner, stream->pool,
                   MAX(window_size(inner) + size, bytes_needed(inner, stream->swap)));
    memcpy(inner->chunk->bytes + inner->end, piece->bytes + RECORD_HEADER_SIZE, size);
    inner->end += size;
}

static enum read_status nonsense(const struct stream *stream, GError **error)
{
    fail(error, "the record at offset %" PRIu64 " has an impossible size", stream->offset);
    return READ_FAILED;
}

/* READ_END when what was compressed so far holds no further whole record. */
static enum read_status next_inner(struct stream *stream, struct record *record, GError **error)
{
    for (;;) {
        size_t needed = bytes_needed(&stream->inner, stream->swap);

        if (!needed)
            return nonsense(stream, error);
        if (needed <= window_size(&stream->inner)) {
            take_record(stream, &stream->inner, needed, record);
            return READ_OK;
        }
        if (!stream->may_inflate)
            return READ_END;
        if (!inflate(stream, needed, error))
            return READ_FAILED;
    }
}

/* No record's header is text: this is what `perf record -o - 2>&1` leaves. */
static bool starts_with_text(const struct window *window)
{
    for (size_t i = 0; i < RECORD_HEADER_SIZE; i++)
        if (i >= window_size(window) ||
            !(g_ascii_isprint(window_start(window)[i]) || window_start(window)[i] == '\n'))
            return false;
    return true;
}

/* The input ends, or stops making sense, where its header did not vouch for it. */
static enum read_status end_early(struct stream *stream)
{
    if (starts_with_text(&stream->outer))
        warnings_add(stream->warnings,
                     "text follows the last event, at offset %" PRIu64
                     " (was the recorder's stderr sent to the same place?); it was not read",
                     stream->offset);
    else
        warnings_add(stream->warnings, "the last record, at offset %" PRIu64 ", is cut",
                     stream->offset);
    return READ_END;
}

static enum read_status end_of_input(struct stream *stream, size_t needed, GError **error)
{
    struct record cut;

    if (!window_size(&stream->outer) && !window_size(&stream->inner) && !stream->skip &&
        !input_is_cut(&stream->input))
        return READ_END;
    if (stream->input.is_complete && window_size(&stream->outer))
        return nonsense(stream, error);
    /* The start of a compressed record may hold whole blocks. */
    if (needed > RECORD_HEADER_SIZE && !starts_with_text(&stream->outer)) {
        take_record(stream, &stream->outer, window_size(&stream->outer), &cut);
        if (cut.kind == RECORD_COMPRESSED || cut.kind == RECORD_COMPRESSED2)
            start_inflating(stream, &cut);
    }
    return end_early(stream);
}

static void skip_trace_data(struct stream *stream)
{
    struct input *input = &stream->input;
    uint64_t buffered = MIN(stream->skip, window_size(&stream->outer));
    uint64_t unread = input->is_file ? MIN(stream->skip - buffered, input->end - input->offset) : 0;

    stream->outer.begin += buffered;
    input->offset += unread;
    stream->skip -= buffered + unread;
}

static enum read_status next_outer(struct stream *stream, struct record *record, int timeout_ms,
                                   GError **error)
{
    struct window *outer = &stream->outer;

    for (;;) {
        if (stream->skip)
            skip_trace_data(stream);
        stream->offset = stream->input.offset - window_size(outer);

        size_t needed = bytes_needed(outer, stream->swap);

        if (!needed) /* a machine that crashed leaves zeros at the end of an unfinished file */
            return stream->input.is_complete || load64(window_start(outer), false)
                       ? nonsense(stream, error)
                       : end_early(stream);
        if (needed <= window_size(outer)) {
            if (!stream->input.is_complete && starts_with_text(outer))
                return end_early(stream);
            take_record(stream, outer, needed, record);
            return READ_OK;
        }
        window_reserve(outer, stream->pool, needed);

        size_t size = outer->chunk->size - outer->end;
        enum read_status status =
            input_read(&stream->input, outer->chunk->bytes + outer->end, &size, timeout_ms, error);

        if (status != READ_OK)
            return status == READ_END ? end_of_input(stream, needed, error) : status;
        outer->end += size;
    }
}

enum read_status stream_next(struct stream *stream, struct record *record, int timeout_ms,
                             GError **error)
{
    for (;;) {
        enum read_status status =
            stream->zstd || stream->inner.chunk ? next_inner(stream, record, error) : READ_END;

        if (status != READ_END || stream->ended)
            return status;
        status = next_outer(stream, record, timeout_ms, error);
        if (status == READ_END) {
            stream->ended = true;
        } else if (status != READ_OK) {
            return status;
        } else if (record->kind == RECORD_COMPRESSED || record->kind == RECORD_COMPRESSED2) {
            start_inflating(stream, record);
        } else if (!record->kind && load32(record->bytes, stream->swap) == SIMPLEPERF_SPLIT) {
            join_piece(stream, record);
        } else {
            if (record->kind == RECORD_AUXTRACE && record->size >= RECORD_HEADER_SIZE + 8)
                stream->skip = load64(record->bytes + RECORD_HEADER_SIZE, stream->swap);
            return READ_OK;
        }
    }
}
