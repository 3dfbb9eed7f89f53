/* The kernel's %p extensions that show the bytes behind a pointer: addresses, UUIDs and dumps. */
#pragma once

#include "data/tracepoint.h"

/*
 * Appends what "%p" followed by `extension` ("I4", "ISpc", "M" and so on) shows. False if the
 * extension is not of this kind. count is how many bits "b" shows, or how many bytes "h" does.
 */
bool put_pointed_bytes(GString *out, const char *extension, size_t count, struct bytes bytes,
                       const struct tracing *tracing);

/* At most count bits of an array of longs in hex, the highest first, with commas between 32s. */
void put_bitmask(GString *out, struct bytes longs, size_t count, const struct tracing *tracing);
