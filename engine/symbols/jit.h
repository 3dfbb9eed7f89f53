/* The names of one process's JIT code: finding its jitdump and map files, and following them. */
#pragma once

#include "symbols/search.h"

struct jit;

/* search must outlive the result. */
struct jit *jit_new(struct search *search, int32_t pid);
void jit_free(struct jit *jit);

/* The symbol outlives jit. dump_path is the jitdump that the process has mapped, or NULL. */
const struct symbol *jit_symbol(struct jit *jit, const char *dump_path, uint64_t address,
                                uint64_t time);

/* The caller frees it. */
char *jit_map_path(int32_t pid);

bool is_jitdump_path(const char *path);
