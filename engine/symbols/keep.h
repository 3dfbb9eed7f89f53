/*
 * Finding what a recording's names will need, while the processes that lead to it still live, and
 * putting it in a store. JIT files belong to one run, so they always go into the recording.
 */
#pragma once

#include "symbols/store.h"

struct keep;

/* For one thread at a time. With has_profile, this process will name the stacks afterwards. */
struct keep *keep_new(struct store *store, bool has_profile);

/* Saves the JIT files of the processes that still run, so the binaries must last until then. */
void keep_end(struct keep *keep);

/* Where a process has a binary. */
struct keep_mapping {
    int32_t pid;
    uint64_t start, size;
};

/* Call it whenever the binary is sampled: it is quick once there is nothing left to do. */
void keep_binary(struct keep *keep, struct binary *binary, const struct keep_mapping *mapping);

/* Its JIT files are complete now. */
void keep_process_ended(struct keep *keep, int32_t pid);
