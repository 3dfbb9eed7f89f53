#include "base/pages.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    HEAP_STEP = 128 << 20, /* of address space; only the first step gets huge pages */
    LARGEST_IN_HEAP = 1 << 20,
};

void *pages_new(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        g_error("out of memory");
    return pages;
}

void pages_free(void *pages, size_t size)
{
    munmap(pages, size);
}

void pages_use_for_heap(void)
{
    char *start = sbrk(0);

    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);

    void *volatile growth = malloc(LARGEST_IN_HEAP / 2);

    free(growth);
    madvise(start, (char *)sbrk(0) - start, MADV_HUGEPAGE);
}

void *pages_use_for(void *block, size_t size)
{
    size_t skipped = -(uintptr_t)block % HUGE_PAGE;

    if (size >= skipped + HUGE_PAGE)
        madvise((char *)block + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}
