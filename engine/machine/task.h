/* A thread as of one moment: its name and what it had mapped. Immutable and reference-counted. */
#pragma once

#include "base/table.h"
#include "machine/maps.h"

enum {
    TASK_COMM_LEN = 16 /* the kernel's limit, with the NUL; other recorders write longer names */
};

struct task {
    int32_t pid, tid; /* -1 when not recorded */
    struct maps *user, *kernel;
    const struct table *python; /* the machine's Python functions: a map by its start */
    struct binaries *binaries;
    unsigned references;
    bool is_32_bit;
    bool is_named; /* if not, comm is ":TID", as perf shows it */
    uint8_t comm_length;
    char comm[]; /* padded with NULs to at least TASK_COMM_LEN */
};

/* A copy of `like` under a name, which is NULL if unknown. */
struct task *task_new(const struct task *like, const char *comm);

struct task *task_ref(struct task *task);
void task_unref(struct task *task);

/* The map of an address in the space that cpumode (PERF_RECORD_MISC_*) names, or NULL. */
const struct map *task_find_map(const struct task *task, unsigned cpumode, uint64_t address);
