#pragma once

#include <lua.h>

#include "stack/frame.h"

void register_frames(lua_State *L);

/* For a caller that pushes many frames: the table of them all, and one frame given its index. */
void push_frame_table(lua_State *L);
void push_frame_from(lua_State *L, int frame_table, const struct frame *frame);
