/*
 * The JIT files of a process that is being recorded. They are held open, because those of a
 * container can be reached by no path once it has ended, which is when they are complete.
 */
#pragma once

#include "symbols/jit_files.h"
#include "symbols/store.h"

struct held_jit;

/* All three must outlive the result. */
struct held_jit *held_jit_new(const struct symbol_options *options, const struct header *header,
                              const struct jit_process *process);
void held_jit_free(struct held_jit *held);

/* Looks for those that are still missing, unless it did so a moment ago. */
void held_jit_look(struct held_jit *held);

void held_jit_attach(struct held_jit *held, struct store *store);
