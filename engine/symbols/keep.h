/*
 * Saving what a recording's names will need, while the processes that lead to it still live.
 *
 * Binaries, debug files, the vDSO and kallsyms go into the build-id cache, and for a recording that
 * is to stand alone into its attachments too. JIT files belong to one run, so they are always
 * attached. Nothing here stops a recording: what cannot be saved is a warning.
 */
#pragma once

#include "symbols/binary.h"

struct keep_options {
    const char *build_id_dir; /* NULL: the default */
    uint64_t cache_limit;     /* in bytes */
    bool uses_cache, is_standalone;
};

struct keep;

/* For one thread at a time. */
struct keep *keep_new(const struct keep_options *options);
void keep_free(struct keep *keep);

/* Those of the binaries that it is given. */
struct symbol_options keep_symbol_options(const struct keep *keep);

/* Where a process has a binary. */
struct keep_mapping {
    int32_t pid;
    uint64_t start, size;
};

/* Call it whenever the binary is sampled: it is quick once there is nothing left to do. */
void keep_binary(struct keep *keep, struct binary *binary, const struct keep_mapping *mapping);

/* JIT files grow until their process ends, or the recording. The binaries must last until then. */
void keep_process_ended(struct keep *keep, int32_t pid);
void keep_finish(struct keep *keep);

/* Writes the attachments at the end of the finished recording. */
void keep_attach(struct keep *keep, int fd);

void keep_warnings(const struct keep *keep, GPtrArray *warnings);
