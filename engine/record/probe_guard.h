/*
 * Keeps uprobes firing in the threads and processes that inherit them.
 *
 * The kernel leaves a uprobe in an address space only while an event that was made for a task in
 * that space is open. But when it switches between related tasks it swaps their inherited events,
 * so a task that exits may close another's, whose probes then go silent without a lost record.
 *
 * Since Linux 6.12, one inherited event with PERF_SAMPLE_READ turns the swapping off. On older
 * kernels, a thread of ours watches for new tasks, and opens each probe once more on each. Those
 * events never fire, but they hold the probes in place and make the task's events unfit to swap.
 */
#pragma once

#include <glib.h>

/* Arrays of int: the online CPUs, the target's threads, and the probes' tracepoint ids. */
struct probe_guard *probe_guard_new(const GArray *cpus, const GArray *tids, const GArray *probes);

/* For how many tasks the guard failed or came too late, so that probes may have been missed. */
unsigned probe_guard_lapses(const struct probe_guard *guard);

void probe_guard_free(struct probe_guard *guard);
