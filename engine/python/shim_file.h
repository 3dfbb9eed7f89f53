/*
 * The path of the shim for LD_PRELOAD.
 *
 * The command's descendants load it at each exec, as whichever user they have become, and long
 * after we have gone. So a copy is never removed, and never lies below a folder that others can
 * write: in /tmp, anybody could put a library of their own there once it had been cleaned away.
 */
#pragma once

#include "base/error.h"

/* The original's path if it will do, or else that of a copy of these, its bytes. */
char *shim_file_for_loader(const char *original, const char *bytes, size_t size, GError **error);
