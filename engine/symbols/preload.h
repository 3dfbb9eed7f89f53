/* Asks for a kernel's names on another thread, so that they are at hand when they are needed. */
#pragma once

#include "symbols/binary.h"

struct preload;

/* The strings of all three must last until preload_finish(). NULL if no thread can be had. */
struct preload *preload_kernel(const struct symbol_options *options, const struct header *header,
                               struct mmap_record kernel);

/* Waits for the thread. preload may be NULL. */
void preload_finish(struct preload *preload);
