/*
 * A recording that is a directory. `data` has the header. `perf record --threads` adds `data.*`,
 * which hold only records, and `--kcore` a copy of kallsyms.
 */
#pragma once

#include "data/header.h"

/* The file that has the header: path itself, unless that is a directory. */
char *directory_main_file(const char *path, GError **error);

/* Tells the header what is beside it. Returns the paths of the other files of records, if any. */
char **directory_explore(const char *path, struct header *header, GError **error);
