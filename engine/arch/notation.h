/* Shorthand for the files that describe an architecture. */
#pragma once

#include "arch/architecture.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define BYTES(...)                                                             \
    {                                                                          \
        (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}) \
    }

/* Ten names in a row: TEN("r1") is "r10" to "r19". */
#define TEN(prefix)                                                                     \
    prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", \
        prefix "7", prefix "8", prefix "9"

/* Steps over an instruction if it comes next. */
static inline bool skip_code(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);

    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_take(code, size);
}
