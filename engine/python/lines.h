/* A code object's table from instructions to source lines, in each of its three formats. */
#pragma once

#include "base/cursor.h"

/* The line of the instruction at an offset in bytes; 0 if it has none. */
int64_t line_at(int minor, struct bytes table, int first_line, uint64_t offset);
