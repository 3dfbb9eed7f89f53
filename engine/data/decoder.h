/* gzip, xz and zstd streams of any length, behind one call. Streams may follow one another. */
#pragma once

#include "data/file_kind.h"

struct decoder;

/* NULL for a kind that is not one of the three. */
struct decoder *decoder_new(enum file_kind kind);
void decoder_free(struct decoder *decoder);

/*
 * Steps over some of `packed`, and says in *size, which is the room in `plain`, how much came of
 * it. Call it again while that fills the room or bytes are left. False if they are damaged.
 */
bool decoder_run(struct decoder *decoder, struct cursor *packed, void *plain, size_t *size);

/* Whether what it was given ends where a stream does. */
bool decoder_is_whole(const struct decoder *decoder);
