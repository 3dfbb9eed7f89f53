/* A source of records other than the kernel. They have the layout of record/layout.h too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct producer {
    /*
     * Appends the whole records that were made since the last call. Returns a time in nanoseconds
     * on the monotonic clock: no record of an earlier moment will follow. The final call stops it.
     */
    uint64_t (*collect)(struct producer *producer, GByteArray *records, bool final);
};
