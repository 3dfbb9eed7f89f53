/* An unsigned number in groups of seven bits, least first, as protocol buffers have it. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline void put_varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, value | 0x80);
    g_string_append_c(out, value);
}
