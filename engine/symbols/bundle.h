/* Copying the files that gave names into a folder that others may be given. */
#pragma once

#include "symbols/binary.h"

/*
 * Copies the very file that an attempt used, making folders as needed. It replaces nothing. The
 * copy is its owner's alone unless every user can read the original.
 */
bool bundle_file(const struct attempt *attempt, const char *to, GError **error);
