#include "base/pages.h"

#include <glib.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HEAP_STEP = 128 << 20,  /* of address space; only the first step gets huge pages */
    THREAD_HEAP = 64 << 20, /* glibc's, which later threads use again */
    MOST_HEAPS = 3,
    LARGEST_IN_HEAP = 1 << 20,
    FIRST_BLOCK = LARGEST_IN_HEAP / 2,
    SMALL_PAGE = 4 << 10,
};

static atomic_size_t heaps_seen;

static void use_for_this_heap(size_t size)
{
    static void *volatile fillers[MOST_HEAPS]; /* never touched: up to the first huge page */
    size_t number = heaps_seen++;

    if (number >= MOST_HEAPS)
        return;

    char *first = fillers[number] = malloc(FIRST_BLOCK); /* the heap takes its first step */
    /* A huge page cannot be had where a small one has been touched, as the block's end has. */
    size_t touched = FIRST_BLOCK + SMALL_PAGE;
    size_t gap = touched + -((uintptr_t)first + touched) % HUGE_PAGE;

    madvise(first + gap, size, MADV_HUGEPAGE);
    free(first);
    fillers[number] = malloc(gap);
}

void pages_use_for_heap(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
    use_for_this_heap(HEAP_STEP - 2 * HUGE_PAGE);
}

void pages_use_for_thread(void)
{
    static _Thread_local bool is_done;

    if (heaps_seen && !is_done)
        use_for_this_heap(THREAD_HEAP / 2);
    is_done = true;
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
