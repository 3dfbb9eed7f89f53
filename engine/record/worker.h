/* The recorder's threads take no signals, so a closed pipe or a full quota is only an errno. */
#pragma once

#include <glib.h>

GThread *worker_start(const char *name, GThreadFunc run, void *data);

/* Gets the calling thread no more of the CPU, but lets it run as soon as it wakes. */
void worker_shorten_slices(void);

/* The same, and a higher priority where that is allowed. */
void worker_hurry(void);
