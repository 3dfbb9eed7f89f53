/* Text is gathered in a string, since putting it there is much faster than through stdio. */
#pragma once

#include <glib.h>
#include <stdio.h>

enum {
    FLUSH_SIZE = 64 << 10
};

/* Moves the text into the file, which keeps its own errors. */
static inline void flush_text(GString *text, FILE *file)
{
    fwrite(text->str, 1, text->len, file);
    g_string_truncate(text, 0);
}

static inline void flush_if_full(GString *text, FILE *file)
{
    if (text->len >= FLUSH_SIZE)
        flush_text(text, file);
}
