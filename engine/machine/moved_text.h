/*
 * To get huge pages, some programs copy their code to anonymous memory at the same address. It is
 * still the file's code. But a recording shows no munmap, so anonymous memory over a library may
 * as well be a JIT's that came after the library had gone.
 */
#pragma once

#include "machine/maps.h"

/*
 * Changes a map that is about to be inserted so that moved code stays, or becomes, its file's.
 * `program` is the file that the process runs, or NULL.
 */
void moved_text_restore(const struct maps *maps, const struct binary *program, struct map *map);
