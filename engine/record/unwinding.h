/*
 * Unwinds stacks while they are recorded. Records go in as the rings give them, and come out in
 * time order, with a plain callchain in place of each copy of a stack.
 *
 * Reading a binary's unwind tables can take longer than a ring takes to fill. So the caller only
 * copies and sorts, and a thread does the rest, with a model of the machine that it keeps for
 * itself. While that thread is far behind, samples lose their copies, and are marked as truncated.
 * Only if that does not help is the caller held up.
 *
 * One thread at a time calls these functions.
 */
#pragma once

#include "record/descriptors.h"

struct unwinding;

/*
 * `running` has the records of what began before the recording. Copies are given up once `backlog`
 * bytes are waiting.
 */
struct unwinding *unwinding_new(const struct descriptors *descriptors, struct bytes running,
                                size_t backlog);
void unwinding_free(struct unwinding *unwinding);

/* Says, before the first record is added, that this process will go on to read the recording. */
void unwinding_expect_report(struct unwinding *unwinding);

void unwinding_add(struct unwinding *unwinding, const struct perf_event_header *record);

/* See data/sorter.h. After the final round, this waits until all is unwound. */
void unwinding_end_round(struct unwinding *unwinding, bool final);

/* Appends the records that are ready. */
void unwinding_collect(struct unwinding *unwinding, GByteArray *records);
