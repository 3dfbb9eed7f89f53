/* Huge pages. */
#pragma once

#include <stddef.h>

enum {
    HUGE_PAGE = 2 << 20
};

/*
 * Huge pages for the main thread's heap. Symbol tables and stacks are touched at random, so with
 * small pages faults and TLB misses are a sixth of a run, and more in a virtual machine.
 * Only a whole program may decide this, not a module in another's.
 */
void pages_use_for_heap(void);

/* The same for the first few threads that read symbols, if the program has decided so. */
void pages_use_for_thread(void);

/* g_malloc() for a block that is about to be filled, in huge pages if it is large. */
void *pages_malloc(size_t size);
