/*
 * The bytes of a recording. A file is read with pread and never mapped, so that one which shrinks
 * is an error and not a signal. A pipe is polled, so that nothing waits on it unawares. A
 * compressed input is unpacked as it is read, and so is like a pipe.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "data/file_kind.h"

enum read_status {
    READ_OK,
    READ_SILENT, /* a pipe has nothing yet */
    READ_END,
    READ_FAILED,
};

struct input {
    int fd;
    bool is_file;
    bool is_complete; /* its header vouches for everything up to `end` */
    uint64_t offset;  /* of the next byte */
    uint64_t end;     /* where to stop: at first, a file's size */
    uint64_t size;    /* of a file when it was opened */
    int64_t modified;
    uid_t owner;
    bool is_growing; /* its writer is still at work, until `finished` is readable */
    int finished;
    struct packed_input *packed; /* what it is unpacked from, or NULL */
};

/* "-" is the standard input. */
bool input_open(struct input *input, const char *path, GError **error);
void input_close(struct input *input);

/* Reads up to *size bytes and says how many. Waits no longer than timeout_ms. */
enum read_status input_read(struct input *input, void *buffer, size_t *size, int timeout_ms,
                            GError **error);

/* Waits for *size bytes; fewer mean the end of the input. Ctrl-C is an error. */
bool input_read_fully(struct input *input, void *buffer, size_t *size, GError **error);

/* From now on it gives what `start`, which was read already, and the rest unpack to. */
bool input_unpack(struct input *input, enum file_kind kind, struct bytes start);

/* Whether it is compressed, and what was read of that ends in the middle. */
bool input_is_cut(const struct input *input);

/* Turns a pipe into a temporary file that holds `start`, which was read already, and the rest. */
bool input_spool(struct input *input, struct bytes start, GError **error);
