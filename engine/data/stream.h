/* Cuts an input into records, in the order in which they were written, and decompresses them. */
#pragma once

#include <zstd.h>

#include "data/chunk.h"
#include "data/input.h"

/* The bytes of a chunk that are yet to be cut. */
struct window {
    struct chunk *chunk;
    size_t begin, end;
};

struct stream {
    struct input input;
    struct chunk_pool *pool;
    GPtrArray *warnings;
    bool swap, ended;

    struct window outer; /* as read */
    uint64_t skip;       /* hardware trace data to pass over */

    struct window inner; /* decompressed */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer compressed; /* lies in the outer window's chunk */
    bool may_inflate;

    uint64_t offset;     /* of the latest record, or of the compressed one that held its end */
    struct chunk *chunk; /* that holds the latest record */
};

/* Takes the input over. */
void stream_init(struct stream *stream, struct input input, bool swap, struct chunk_pool *pool,
                 GPtrArray *warnings);
void stream_clear(struct stream *stream);

/* Sets the record's bytes, size, misc and kind, which is 0 for one that we do not know. */
enum read_status stream_next(struct stream *stream, struct record *record, int timeout_ms,
                             GError **error);

/*
 * The quick way to the next record, if that is a sample and is at hand in one piece. It stays the
 * next one until stream_pass(). Returns the window that it is in, or else NULL.
 */
static inline struct window *stream_peek_sample(struct stream *stream, struct record *record)
{
    struct window *window = stream->zstd || stream->inner.chunk ? &stream->inner : &stream->outer;
    size_t at_hand = window->end - window->begin;

    if (at_hand < RECORD_HEADER_SIZE || stream->skip)
        return NULL;

    const uint8_t *start = window->chunk->bytes + window->begin;

    *record = (struct record){.bytes = start,
                              .time = NO_TIME,
                              .size = load16(start + 6, stream->swap),
                              .misc = load16(start + 4, stream->swap),
                              .kind = RECORD_SAMPLE,
                              .swap = stream->swap};
    return load32(start, stream->swap) == RECORD_SAMPLE && record->size >= RECORD_HEADER_SIZE &&
                   record->size <= at_hand
               ? window
               : NULL;
}

static inline void stream_pass(struct stream *stream, struct window *window, size_t size)
{
    stream->chunk = window->chunk;
    window->begin += size;
}
