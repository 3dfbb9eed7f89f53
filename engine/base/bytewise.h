/* Eight bytes of text at a time, in a word: for strings too short to be worth a call into libc. */
#pragma once

#include <stdint.h>

#define EACH_BYTE(value) (UINT64_MAX / 0xff * (uint8_t)(value))

/* Not 0 if any byte of the word is below `limit`, which is at most 0x80. The lowest bit of the
 * result is in the lowest such byte. */
static inline uint64_t any_byte_below(uint64_t word, uint8_t limit)
{
    return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

static inline uint64_t any_byte_is(uint64_t word, uint8_t value)
{
    return any_byte_below(word ^ EACH_BYTE(value), 1);
}
