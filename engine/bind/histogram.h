/* What C may do with a perf.histogram. */
#pragma once

#include <lua.h>
#include <stdbool.h>

#define HISTOGRAM_TYPE "perf.histogram"

struct histogram;

/* Adds a value, unless it would be the greatest or need a new bucket. */
bool histogram_add_within(struct histogram *h, lua_Integer value);
