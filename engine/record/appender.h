/* Appends records to the recording's file, as they are or compressed as `perf record -z` does. */
#pragma once

#include <glib.h>
#include <zstd.h>

#include "data/abi.h"

struct appender {
    int fd;                  /* or -1, which takes everything and keeps nothing */
    int error;               /* the errno that ended the writing, or 0 */
    uint64_t given, written; /* bytes */
    GByteArray *pending;
    ZSTD_CCtx *zstd; /* or NULL */
};

/* A level of 0 is no compression. */
void appender_init(struct appender *appender, int fd, int level);
void appender_clear(struct appender *appender);

void appender_add(struct appender *appender, const struct perf_event_header *record);

/* Writes what was added. */
void appender_flush(struct appender *appender);

/* The same, followed by the end of a round, which readers expect outside the compression. */
void appender_end_round(struct appender *appender);
