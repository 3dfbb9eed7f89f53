/* Appends records to the recording's file, as they are or compressed as `perf record -z` does. */
#pragma once

#include <glib.h>
#include <zstd.h>

#include "data/abi.h"

struct store {
    int fd;                  /* or -1, which takes everything and keeps nothing */
    int error;               /* the errno that ended the writing, or 0 */
    uint64_t given, written; /* bytes */
    GByteArray *pending;
    ZSTD_CCtx *zstd; /* or NULL */
};

/* A level of 0 is no compression. */
void store_init(struct store *store, int fd, int level);
void store_clear(struct store *store);

void store_add(struct store *store, const struct perf_event_header *record);

/* Writes what was added. */
void store_flush(struct store *store);

/* The same, followed by the end of a round, which readers expect outside the compression. */
void store_end_round(struct store *store);
