/* Copying between files without passing through our memory, where the kernel can. */
#pragma once

#include <stdint.h>

/* Writes the first `most` bytes of a file, or all if it has fewer. Returns 0 or an errno. */
int copy_fully(int from, int to, uint64_t most);
