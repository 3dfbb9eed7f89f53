/* Why stacks stop short of their roots, and what to tell the user about it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Recordings hold these numbers, so a new one goes last. */
enum truncation {
    TRUNCATED_BY_COPY,     /* the recorded part of the stack ended */
    TRUNCATED_BY_KERNEL,   /* at its depth limit */
    TRUNCATED_BY_HARDWARE, /* the LBR was full */
    TRUNCATED_BY_UNWINDER, /* it found no way to a caller */
    TRUNCATED_BY_BUFFER,   /* the copy that was unwound while recording ended */
    TRUNCATED_BY_BACKLOG,  /* that copy was given up, because too many were waiting */
    TRUNCATED_BY_RECORD,   /* a record had no room for more addresses */
    TRUNCATED_BY_PYTHON,   /* the reader of Python's frames stopped at its depth limit */
    TRUNCATION_CAUSES,
};

enum {
    MAX_STACK_COPY = 65528
};

struct cut {
    enum truncation cause;
    uint16_t limit; /* the size or depth that proved too small */
};

struct truncations {
    uint64_t stacks; /* whole or not */
    uint64_t counts[TRUNCATION_CAUSES];
    uint16_t limits[TRUNCATION_CAUSES];
};

/*
 * A stack that was unwound while recording ends with a mark if it is truncated. That is an address
 * that no code can have, so other readers show it as an unknown frame.
 */
#define TRUNCATION_MARK UINT64_C(0x7472756e63000000) /* "trunc" */

static inline uint64_t truncation_mark(struct cut cut)
{
    return TRUNCATION_MARK + ((uint64_t)cut.cause << 16) + cut.limit;
}

static inline bool is_truncation_mark(uint64_t address, struct cut *cut)
{
    uint64_t rest = address - TRUNCATION_MARK;

    if (rest >> 16 >= TRUNCATION_CAUSES)
        return false;
    *cut = (struct cut){rest >> 16, (uint16_t)rest};
    return true;
}

/* Says what share of the stacks was cut short, and how to record them whole. */
void truncation_warnings(const struct truncations *truncations, GPtrArray *warnings);
