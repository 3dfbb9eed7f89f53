/*
 * A faster string.format. Lua's own calls snprintf for each value, which is most of the cost of a
 * handler that prints. This one writes the usual conversions itself, with the same result, and
 * leaves any other format, and every error, to Lua's.
 */
#pragma once

#include <lua.h>

void format_install(lua_State *L);
