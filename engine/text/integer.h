/* C's integer types and conversions, on values that are kept in 64 bits. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

struct integer_type {
    uint8_t size;
    bool is_signed;
};

#define INT_TYPE ((struct integer_type){4, true})

/* What C makes of a value that is converted to a type. */
static inline int64_t integer_convert(uint64_t value, struct integer_type type)
{
    return type.is_signed ? sign_extend(value, type.size)
                          : (int64_t)(value & UINT64_MAX >> (64 - 8 * type.size));
}

/* The value without the bits that extending its sign has added. */
static inline uint64_t integer_bits(int64_t value, struct integer_type type)
{
    return integer_convert(value, (struct integer_type){type.size, false});
}

/* The type in which C computes with two operands. */
static inline struct integer_type integer_common(struct integer_type a, struct integer_type b)
{
    uint8_t size = MAX(4, MAX(a.size, b.size));

    return (struct integer_type){size,
                                 (a.is_signed || a.size < size) && (b.is_signed || b.size < size)};
}
