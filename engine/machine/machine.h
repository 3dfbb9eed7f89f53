/* The threads and address spaces of the recorded machine, as of the latest record applied. */
#pragma once

#include "machine/task.h"

struct machine;

struct machine *machine_new(struct binaries *binaries);
void machine_free(struct machine *machine);

/* Takes the record into account, and returns its thread, valid until the next call. */
struct task *machine_apply(struct machine *machine, const struct record *record);

/* NULL if the thread was never seen, or exited long ago. */
struct task *machine_find_task(struct machine *machine, int32_t tid);

/* Whether all the threads of a process that we know of have exited. */
bool machine_has_ended(const struct machine *machine, int32_t pid);

const char *machine_cgroup(const struct machine *machine, uint64_t id);
