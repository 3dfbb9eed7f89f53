/* What the files behind bind_stacks() know of one another. */
#pragma once

#include "bind/handle.h"
#include "stack/stack.h"

#define STACK_TYPE "perf.callchain"

/* The sample that is being handled. Making an `e` of it would copy up to 64 KB of stack. */
const struct event *check_current_sample(lua_State *L, const struct handle *handle);

/* Valid until this thread's next callchain. */
const struct stack *stack_of_event(struct session *session, const struct event *event,
                                   enum stack_detail detail);
void push_stack(lua_State *L, const struct stack *stack);
const struct stack *check_stack(lua_State *L, int index);
