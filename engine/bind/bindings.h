/* What the files that bind one type each to Lua know of one another. */
#pragma once

#include "bind/list.h"

/* The event at a stack index, and the session that it came from, which it keeps usable. */
const struct event *check_event(lua_State *L, int index, struct session **session);

/* The session at a stack index. It may be closed. */
struct session *check_session(lua_State *L, int index);

/*
 * The next event of the session at a stack index; NULL at its end, after perf.stop() or on
 * Ctrl-C. Waits with the lock released, and raises the session's errors.
 */
const struct event *pull_event(lua_State *L, int index);

/* Push e.callchain, or with by_function e.callpath; and a frame. */
void push_callchain(lua_State *L, struct session *session, const struct event *event,
                    bool by_function);
void push_frame(lua_State *L, const struct frame *frame);

/* Pushes tostring(e). */
void push_event_text(lua_State *L, struct session *session, const struct event *event);
