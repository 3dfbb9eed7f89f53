/* What the files behind perf.core.profiles know of one another. */
#pragma once

#include "analysis/stack_filter.h"
#include "analysis/tally.h"
#include "bind/stacks.h"

/* Each adds its functions to the table on top of the stack. */
void add_call_trees(lua_State *L);
void add_tallies(lua_State *L);

/* The filter at an index; NULL for nil. */
struct stack_filter *optional_filter(lua_State *L, int index);

/* The kept sample at an index; for nil, the one that is being handled. */
const struct event *check_sample(lua_State *L, int index, const struct handle *handle);

/* The tally at index 1, with every sample so far. */
struct tally *check_profile_tally(lua_State *L);

/* Its methods that read it. */
extern const luaL_Reg tally_readers[];
