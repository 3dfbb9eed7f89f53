/*
 * Has `require` take bytecode that the build made, since compiling is half of a short run.
 *
 * Each precompiled file is a module's source followed by its bytecode. It is used only while the
 * module that `require` would load has that very text, so it is never out of date.
 */
#pragma once

#include <lua.h>

/* The folder has a file for each module, under the module's name. */
void precompiled_install(lua_State *L, const char *folder);
