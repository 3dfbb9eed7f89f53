#include "base/pages.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEAP_STEP = 128 << 20, /* of address space; only the first step gets huge pages */
    LARGEST_IN_HEAP = 1 << 20,
};

void pages_use_for_heap(void)
{
    static void *volatile filler; /* never touched: up to where the first huge page can begin */

    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);

    filler = malloc(LARGEST_IN_HEAP / 2); /* the heap takes its first step */

    size_t gap = -(uintptr_t)filler % HUGE_PAGE;
    char *start = (char *)filler + gap;

    madvise(start, (char *)sbrk(0) - start, MADV_HUGEPAGE);
    free(filler);
    filler = malloc(gap);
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
