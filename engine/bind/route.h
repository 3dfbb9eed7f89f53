#pragma once

#include "host/dispatch.h"

/* Asks the router, lua/perf/runtime/routes.lua, and compiles its answer. */
const struct route *route_new(struct dispatch *dispatch, const struct record *record);
