/* What has been loaded from files, kept until the process ends for every session and thread. */
#pragma once

#include <stddef.h>

/*
 * The value of key. The first to ask runs load, which does not return NULL; others that ask for
 * the same key wait for it.
 */
void *shared_get(const char *key, void *(*load)(void *context), void *context);

/* The one copy of these bytes, aligned for any type. */
const void *shared_copy(const void *data, size_t size);
