/*
 * When each weight of a tally was added, so that a page can draw any range of time. Time is cut
 * into slices, which are a microsecond long until there are too many moments and then grow, so the
 * size follows the number of distinct stacks and not the length of the recording.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct moment {
    uint64_t slice; /* the time, shifted right */
    uint64_t weight;
    uint32_t entry;
};

struct moments {
    GArray *list;    /* of struct moment, as they came */
    GArray *latest;  /* by entry: the index of its last moment */
    unsigned shift;  /* a slice is 1 << shift nanoseconds */
    size_t capacity; /* at this many, the slices grow */
    uint64_t first_time, last_time;
};

struct moments *moments_new(void);
void moments_free(struct moments *moments);
void moments_add(struct moments *moments, uint32_t entry, uint64_t time, uint64_t weight);
