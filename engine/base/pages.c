#include "base/pages.h"

#include <glib.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEAP_STEP = 128 << 20, /* of address space; only the first step gets huge pages */
    LARGEST_IN_HEAP = 1 << 20,
    FIRST_BLOCK = LARGEST_IN_HEAP / 2,
    HUGE_IN_THREAD = 32 << 20, /* glibc gives a thread a heap of twice that */
    SMALL_PAGE = 4 << 10,
};

static bool is_heap_ours;
static _Thread_local void *volatile filler; /* never touched: up to the first huge page */

/* A huge page cannot be had where a small one has been touched, as malloc()'s headers are. */
static void advise_rest_of_heap(size_t size)
{
    filler = malloc(FIRST_BLOCK); /* the heap takes its first step */

    uintptr_t untouched = (uintptr_t)filler + FIRST_BLOCK + SMALL_PAGE;
    size_t gap = untouched + -untouched % HUGE_PAGE - (uintptr_t)filler;

    madvise((char *)filler + gap, size, MADV_HUGEPAGE);
    free(filler);
    filler = malloc(gap);
}

void pages_use_for_heap(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
    is_heap_ours = true;
    advise_rest_of_heap(HEAP_STEP - 2 * HUGE_PAGE);
}

void pages_use_for_thread(void)
{
    if (is_heap_ours && !filler)
        advise_rest_of_heap(HUGE_IN_THREAD);
}

void *pages_malloc(size_t size)
{
    size_t rounded = (size + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
    void *block;

    if (size < HUGE_PAGE || posix_memalign(&block, HUGE_PAGE, MAX(size, rounded)) != 0)
        return g_malloc(size);
    madvise(block, rounded, MADV_HUGEPAGE);
    return block;
}
