/* The names of one process's JIT code: reading its jitdump and map files, and following them. */
#pragma once

#include "symbols/jit_files.h"

struct jit;

/* Both must outlive the result. The process may get a jitdump, or another one, later. */
struct jit *jit_new(struct search *search, const struct jit_process *process);
void jit_free(struct jit *jit);

/* The symbol outlives jit. */
const struct symbol *jit_symbol(struct jit *jit, uint64_t address, uint64_t time);
