#include "stack/truncation.h"

#include <inttypes.h>

#include "data/header.h"

static char *explain(enum truncation cause, unsigned limit)
{
    if ((cause == TRUNCATED_BY_COPY || cause == TRUNCATED_BY_BUFFER) && limit >= MAX_STACK_COPY)
        return g_strdup("they are deeper than the most that the kernel can copy; build with "
                        "-fno-omit-frame-pointer and record with --call-graph fp");
    switch (cause) {
    case TRUNCATED_BY_COPY:
        return g_strdup_printf("they are deeper than the %u bytes that were copied; record with "
                               "--call-graph dwarf,%u",
                               limit, MIN(4 * limit, MAX_STACK_COPY));
    case TRUNCATED_BY_BUFFER:
        return g_strdup_printf("they are deeper than the %u bytes that were copied; record with "
                               "--call-graph unwind,%u and larger buffers (-m), or a lower -F",
                               limit, MAX_STACK_COPY);
    case TRUNCATED_BY_KERNEL:
        return g_strdup_printf("the kernel stopped at %u frames; raise the sysctl "
                               "kernel.perf_event_max_stack and record with --call-graph fp,%u",
                               limit, 4 * limit);
    case TRUNCATED_BY_HARDWARE:
        return g_strdup_printf(
            "the processor keeps only %u calls; record with --call-graph dwarf or fp", limit);
    case TRUNCATED_BY_BACKLOG:
        return g_strdup("they came faster than the recorder could unwind them; record with a "
                        "lower -F, or with --call-graph fp");
    case TRUNCATED_BY_RECORD:
        return g_strdup_printf("a sample has room for only %u frames", limit);
    case TRUNCATED_BY_PYTHON:
        return g_strdup_printf("Python stacks keep the %u frames nearest their leaf", limit);
    default:
        return g_strdup(
            "they lead through code with neither unwind tables nor frame pointers, or the "
            "recording lacks their user part; symbols.lua shows which binaries are missing");
    }
}

void truncation_warnings(const struct truncations *truncations, GPtrArray *warnings)
{
    for (enum truncation cause = 0; cause < TRUNCATION_CAUSES; cause++) {
        uint64_t count = truncations->counts[cause];

        /* Any recording has a few, taken in the middle of an exec or while the stack grew. */
        if (!count || (cause == TRUNCATED_BY_UNWINDER && count <= 1 + truncations->stacks / 100))
            continue;

        g_autofree char *why = explain(cause, truncations->limits[cause]);

        warnings_add(warnings,
                     "%.3g%% of the stacks (%" PRIu64 " of %" PRIu64 ") are truncated: %s",
                     100.0 * count / truncations->stacks, count, truncations->stacks, why);
    }
}
