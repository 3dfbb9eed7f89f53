/* What the files behind open_stacks() know of one another. */
#pragma once

#include "bind/handle.h"
#include "stack/tally.h"

#define STACK_TYPE "perf.callchain"

void register_frames(lua_State *L);
void open_call_trees(lua_State *L);
void open_tallies(lua_State *L);

/* The sample that is being handled. Making an `e` of it would copy up to 64 KB of stack. */
const struct event *check_current_sample(lua_State *L, const struct handle *handle);

/* Valid until this thread's next callchain. */
const struct stack *stack_of_event(struct session *session, const struct event *event,
                                   enum stack_detail detail);
void push_stack(lua_State *L, const struct stack *stack);
const struct stack *check_stack(lua_State *L, int index);

/* The tally at index 1, with every sample so far. */
struct tally *check_tally(lua_State *L);

/* Its methods that read it. */
extern const luaL_Reg tally_views[];
int tally_write_pprof(lua_State *L);
