/* The system calls that lua/perf/record needs, and that nothing else does. */
#pragma once

#include <lua.h>

void open_recorder_system(lua_State *L);
