/* Histograms as Lua values. */
#pragma once

#include <lua.h>

#include "analysis/histogram.h"

#define HISTOGRAM_TYPE "perf.histogram"

/* Pushes an empty one. */
struct histogram *push_histogram(lua_State *L);

/* Pushes an integer if the sum is one. */
void push_sum(lua_State *L, struct sum sum);
