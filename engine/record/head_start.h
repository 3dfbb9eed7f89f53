/*
 * Gives the report that follows a recording a head start: a thread reads the debug information of
 * the functions that are being sampled into the tables that the whole process shares. That takes
 * seconds for a large program, which would otherwise pass after it has ended.
 */
#pragma once

#include "stack/callchain.h"

struct head_start;

struct head_start *head_start_new(void);

/* Leaves out what has not been begun. */
void head_start_free(struct head_start *head_start);

/* Never waits. One thread at a time calls this. */
void head_start_add(struct head_start *head_start, const struct callchain *chain);
