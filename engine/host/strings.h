/*
 * Faster paths through the two functions of Lua's string library on which handlers spend their
 * time: string.format, which calls snprintf for each value, and a plain string.find. They give the
 * same results, and leave any unusual case, and every error, to Lua's own.
 */
#pragma once

#include <lua.h>

void strings_install(lua_State *L);
