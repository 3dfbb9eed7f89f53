#include "shim/recognition.h"

#include <link.h>
#include <stdint.h>

enum {
    COND_SIZE = 48,
    MUTEX_SIZE = 40,
    ARM64_GLIBC_MUTEX_SIZE = 48,
    SMALLEST_PAGE = 4096,
    DEFAULT_INTERVAL_US = 5000,
};

/* What lies before a GIL's first condition variable, in every version from 3.7 on. */
struct gil_head {
    uint64_t interval_us, last_holder;
    int32_t locked;
    uint64_t switches;
};

struct extent {
    uintptr_t start, end;
};

/* These outlive a fork, after which the child makes the main GIL anew. */
static const void *main_cond;
static struct extent interpreter;

static bool is_fresh(const struct gil_head *head)
{
    return head->interval_us == DEFAULT_INTERVAL_US && head->locked == -1;
}

/* If `*wanted` lies in one segment of this binary, it becomes the extent of the whole binary. */
static int widen_to_binary(struct dl_phdr_info *binary, size_t size, void *data)
{
    struct extent *wanted = data, whole = {UINTPTR_MAX, 0};
    bool has_it = false;

    (void)size;
    for (const ElfW(Phdr) *segment = binary->dlpi_phdr;
         segment < binary->dlpi_phdr + binary->dlpi_phnum; segment++) {
        uintptr_t start = binary->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type != PT_LOAD)
            continue;
        has_it |= start <= wanted->start && wanted->end <= end;
        whole.start = start < whole.start ? start : whole.start;
        whole.end = end > whole.end ? end : whole.end;
    }
    if (has_it)
        *wanted = whole;
    return has_it;
}

/* The main GIL is static data of the interpreter, and has its first values. */
static bool is_main_gil(const void *cond)
{
    const struct gil_head *head = (const struct gil_head *)cond - 1;
    struct extent extent = {(uintptr_t)head, (uintptr_t)cond};
    bool is_surely_readable = extent.end % SMALLEST_PAGE >= sizeof(*head);

    if ((is_surely_readable && !is_fresh(head)) || !dl_iterate_phdr(widen_to_binary, &extent) ||
        !is_fresh(head))
        return false;
    main_cond = cond;
    interpreter = extent;
    return true;
}

enum role recognize(const void *first, const void *second, const void *caller)
{
    uintptr_t between = (uintptr_t)second - (uintptr_t)first - COND_SIZE;

    if (between != MUTEX_SIZE && between != ARM64_GLIBC_MUTEX_SIZE)
        return ROLE_NONE;
    if (first == main_cond)
        return ROLE_MAIN_GIL;
    if ((uintptr_t)caller >= interpreter.start && (uintptr_t)caller < interpreter.end)
        return ROLE_OTHER_GIL;
    return is_main_gil(first) ? ROLE_MAIN_GIL : ROLE_NONE;
}
