/* What the files that bind one type each to Lua know of one another. */
#pragma once

#include "host/host.h"

/* Each adds its functions to the perf.core table on top of the stack, and registers its types. */
void open_sessions(lua_State *L);
void open_events(lua_State *L);
void open_dispatch(lua_State *L);
void open_timers(lua_State *L);
void open_system(lua_State *L);
void open_stacks(lua_State *L);
void open_binaries(lua_State *L);
void open_elf(lua_State *L);
void open_printer(lua_State *L);
void open_compat(lua_State *L);
void open_scheduler(lua_State *L);
void open_histograms(lua_State *L);
void open_rows(lua_State *L);
void open_strings(lua_State *L);
void open_json(lua_State *L);
void open_json_lines(lua_State *L);
void open_sqlite(lua_State *L);
void open_workers(lua_State *L);
void open_syscalls(lua_State *L);
void open_spans(lua_State *L);
void open_recorder(lua_State *L);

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
