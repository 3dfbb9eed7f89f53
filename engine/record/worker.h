/* The recorder's threads take no signals, so a closed pipe or a full quota is only an errno. */
#pragma once

#include <glib.h>

GThread *worker_start(const char *name, GThreadFunc run, void *data);

/* Asks that the calling thread, which works in short bursts, need not queue behind busy ones. */
void worker_hurry(void);
