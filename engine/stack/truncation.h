/* Why stacks stop short of their roots, and what to tell the user about it. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum truncation {
    TRUNCATED_BY_COPY,     /* the recorded part of the stack ended */
    TRUNCATED_BY_KERNEL,   /* at its depth limit */
    TRUNCATED_BY_HARDWARE, /* the LBR was full */
    TRUNCATED_BY_UNWINDER, /* it found no way to a caller */
    TRUNCATION_CAUSES,
};

enum {
    MAX_STACK_COPY = 65528
};

struct truncations {
    uint64_t stacks; /* whole or not */
    uint64_t counts[TRUNCATION_CAUSES];
    uint64_t limits[TRUNCATION_CAUSES]; /* the size or depth that proved too small */
};

/* Says what share of the stacks was cut short, and how to record them whole. */
void truncation_warnings(const struct truncations *truncations, GPtrArray *warnings);
