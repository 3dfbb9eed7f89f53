/* A session as Lua holds it, and reading it without keeping the state's timers waiting. */
#pragma once

#include "base/interrupt.h"
#include "host/state.h"

#define SESSION_TYPE "perf.session"

/* The user values of a handle. */
enum {
    HANDLE_DATA = 1,    /* a table for the Lua half of the type */
    HANDLE_PINS,        /* task to pin, weakly */
    HANDLE_FIELD_TYPES, /* tracepoint to the metatable of its `f` */
    HANDLE_USER_VALUES = HANDLE_FIELD_TYPES,
};

struct handle {
    struct session *session; /* NULL until it is open, and once it is collected */
    struct host *host;
    bool is_closed, is_stopped;
    bool is_busy;                /* in a handler, or waiting for input */
    bool routes_are_stale;       /* a handler was added since they were worked out */
    const struct event *current; /* being handled */
};

struct handle *check_handle(lua_State *L, int index);

/* Raises an error unless events can be pulled from it now. */
struct handle *check_idle_handle(lua_State *L, int index);

/* Raises an error about a session, by way of `fail` in its data. Frees error. */
void handle_raise(lua_State *L, int index, GError *error);

/* The slow half of handle_next(). */
const struct event *handle_wait(lua_State *L, int index, struct handle *handle);

/* NULL at the end, after perf.stop() or on Ctrl-C. Waits with the lock released. */
static inline const struct event *handle_next(lua_State *L, int index, struct handle *handle)
{
    bool is_calm = !handle->is_stopped && !interrupted() && !lock_is_wanted(&handle->host->lock);
    const struct event *event = is_calm ? session_next(handle->session) : NULL;

    return event ? event : handle_wait(L, index, handle);
}
