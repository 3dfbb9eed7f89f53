/* Which GILs a process has. One with a journal is played from that, and any other is polled. */
#pragma once

#include "python/process.h"

void add_journal(struct process *process, const struct delivery *delivery);

/*
 * Begins to poll each GIL that gets no journal, and ends those whose interpreter has gone. Up
 * to 3.11, a program that has finalized Python keeps the GIL and its journal.
 */
void match_gils_to_interpreters(struct process *process);

/* In order of time, since a thread can go from one interpreter's GIL to another's. */
void play_journals(struct process *process, uint64_t until);

/* Writes that the GIL is there, with its switch interval. */
void describe_gil(struct process *process, const struct gil *gil, uint64_t time);

/* Writes what is left of it, and frees it. */
void end_gil(struct process *process, struct gil *gil, bool has_exited);
