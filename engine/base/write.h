/* write(2), until all is written. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

/* Returns 0 or an errno. Waiting for a non-blocking pipe ends once *give_up, if given, is set. */
int write_fully(int fd, const void *data, size_t size, const atomic_bool *give_up);
