#pragma once

#include "host/host.h"

/* The opener of the module perf.core. */
int open_core(lua_State *L);

/* A state for a front, with perf.core loaded. */
lua_State *core_new_state(void);
