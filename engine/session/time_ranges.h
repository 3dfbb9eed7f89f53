/* The argument of --time: "START,STOP ..." in seconds, or shares such as "10%/2,40%-50%". */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct time_range {
    uint64_t first, last; /* both are within it */
};

static inline bool time_ranges_are_shares(const char *text)
{
    return strchr(text, '%');
}

/* An array of struct time_range. Shares are of `whole`. */
GArray *time_ranges_parse(const char *text, struct time_range whole, GError **error);
