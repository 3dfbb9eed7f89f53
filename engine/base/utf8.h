/* Reading any bytes as UTF-8. */
#pragma once

#include <glib.h>

#define REPLACEMENT_CHARACTER 0xfffd

/* The character at *at, which moves past it. A byte that is not UTF-8 is one replacement. */
static inline gunichar utf8_take(const char **at, const char *end)
{
    if ((guchar) * *at < 0x80)
        return *(*at)++;

    gunichar c = g_utf8_get_char_validated(*at, end - *at);
    gboolean is_valid = g_unichar_validate(c);

    *at = is_valid ? g_utf8_next_char(*at) : *at + 1;
    return is_valid ? c : REPLACEMENT_CHARACTER;
}
