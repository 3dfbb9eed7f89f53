/*
 * A thread that catches each binary as it is mapped: see symbols/fleeting.h. Opening a file can
 * take any time, so the drain does not do that itself.
 */
#pragma once

#include "record/layout.h"

struct catcher;

/* NULL if there are no descriptors to be had. */
struct catcher *catcher_new(void);

/* Lets go of what was caught. */
void catcher_free(struct catcher *catcher);

/* Never waits. */
void catcher_add(struct catcher *catcher, const struct mapping_record *mapping);
