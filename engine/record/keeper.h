/*
 * A thread that reads a recording as it is written, and has the binaries of its samples saved.
 * It works from the file, so however slow a copy is, it never holds up the rings.
 */
#pragma once

#include "symbols/store.h"

struct keeper;

/* Takes over fd, a recording that has its header and grows. has_profile is keep_new()'s. */
struct keeper *keeper_start(int fd, const struct store_options *options, bool has_profile);

/* Call it when the last record is written, and before anything else is. Waits for the rest. */
struct store *keeper_finish(struct keeper *keeper);

void keeper_free(struct keeper *keeper);
