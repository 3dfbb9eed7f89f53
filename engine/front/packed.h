/* The files inside perfscript-standalone. pack.lua writes their table. */
#pragma once

#include <stddef.h>

struct packed_file {
    const char *name; /* such as "/perf/init.lua"; NULL ends the table */
    const char *bytes;
    size_t size;
};

extern const struct packed_file packed_files[];
