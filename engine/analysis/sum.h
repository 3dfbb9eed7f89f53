/* A sum that is an exact integer for as long as it can be. Zeroed memory is 0. */
#pragma once

#include <stdint.h>

struct sum {
    int64_t whole;
    double rest; /* fractions, and what `whole` cannot hold */
};

static inline void sum_add(struct sum *sum, int64_t value, int64_t times)
{
    int64_t whole;

    if (__builtin_mul_overflow(value, times, &whole) ||
        __builtin_add_overflow(sum->whole, whole, &whole))
        sum->rest += (double)value * (double)times;
    else
        sum->whole = whole;
}

static inline double sum_value(struct sum sum)
{
    return sum.rest + (double)sum.whole;
}
