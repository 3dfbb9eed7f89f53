/* A sample that carries a copy of the user stack, on its way to being one with a plain callchain.
 */
#pragma once

#include "stack/callchain.h"

static inline bool has_stack_copy(const struct record *record)
{
    return record->kind == RECORD_SAMPLE && event_type_has(record->type, PERF_SAMPLE_STACK_USER);
}

/*
 * Copies it to `to` without the room that the kernel did not fill, or with none of the stack.
 * Returns the new size, which is no larger.
 */
size_t stack_sample_shrink(const struct record *record, bool keeps_stack, uint8_t *to);

/*
 * Appends it without its registers and its stack. Unless `user` is empty, it replaces the user
 * part of the callchain, and ends with a mark if it is truncated.
 */
void stack_sample_rewrite(const struct record *record, const struct callchain *user,
                          GByteArray *out);
