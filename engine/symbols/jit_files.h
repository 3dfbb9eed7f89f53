/*
 * Finding the map and the jitdump of one process. They lie where any user can write, under a pid
 * that others have had, so a file counts only if it can be that process's own.
 */
#pragma once

#include "symbols/search.h"

/* What the recording says of a process. */
struct jit_process {
    int32_t pid;
    uint64_t started;      /* on the recording's clock; 0 if that was before the recording */
    const char *dump_path; /* the jitdump that it has mapped, or NULL */
};

/* What /proc says of it while it lives. */
struct live_process {
    bool is_known;
    int32_t own_pid; /* what it calls itself, which differs in a container */
    uid_t owner;
    int64_t started_us; /* since the epoch */
    char tmp[40];       /* the path by which we reach its /tmp */
};

/* Leaves *live as it is if the process has gone. */
void jit_find_process(const struct search *search, int32_t pid, struct live_process *live);

/* Each gives an open file, or NULL. */
struct file *jit_find_map(struct search *search, const struct jit_process *process,
                          const struct live_process *live);
struct file *jit_find_dump(struct search *search, const struct jit_process *process,
                           const struct live_process *live);

/* The name under which a recording carries the process's "map" or "jitdump". The caller frees it.
 */
char *jit_attachment_name(const struct jit_process *process, const char *role);

/* The caller frees it. */
char *jit_map_path(int32_t pid);

bool is_jitdump_path(const char *path);
