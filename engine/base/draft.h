/*
 * A file that takes its name only when it is whole. Every file that perfscript writes is one.
 *
 * Until then it has no name at all, where the file system allows that, so even a process that is
 * killed leaves nothing behind. It keeps the owner and mode of a file that it replaces; a new one
 * belongs to whoever called sudo. A pipe or a device is simply opened.
 */
#pragma once

#include <stdint.h>

#include "base/interrupt.h"
#include "base/place.h"

enum draft_kind {
    DRAFT_REPLACES,  /* a file that has the name */
    DRAFT_KEEPS_OLD, /* as NAME.old, and takes over neither its owner nor its mode */
    DRAFT_IS_NEW,    /* or it fails; missing folders are made */
};

struct draft {
    int fd; /* for reading too, unless it is a stream */
    bool is_stream;

    char *path;
    enum draft_kind kind;
    struct place place;
    struct temporary_file temporary; /* its name is empty while there is none */
    bool must_be_copied;             /* into the old file, whose owner we cannot give it */
};

/* `mode` is that of a new file, before the umask. End the draft whether or not this succeeds. */
bool draft_begin(struct draft *draft, const char *path, enum draft_kind kind, mode_t mode,
                 GError **error);

/* A path for libraries that open files by name, to be freed. */
char *draft_temporary_path(struct draft *draft, GError **error);

/* Gives the file its name, with a suffix unless that is "". It stays open. */
bool draft_install(struct draft *draft, const char *suffix, GError **error);

/* Closes the file, and discards it unless it was installed. */
void draft_end(struct draft *draft);

/* All of those steps, for a file that is to hold up to `size` bytes of what `from` holds. */
bool draft_copy(const char *path, enum draft_kind kind, mode_t mode, int from, uint64_t size,
                GError **error);
