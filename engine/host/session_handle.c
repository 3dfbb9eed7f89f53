#include "host/session_handle.h"

struct handle *check_handle(lua_State *L, int index)
{
    struct handle *handle = luaL_checkudata(L, index, SESSION_TYPE);

    if (!handle->session)
        luaL_error(L, "the session is gone");
    return handle;
}

struct handle *check_idle_handle(lua_State *L, int index)
{
    struct handle *handle = check_handle(L, index);

    if (handle->is_closed)
        luaL_error(L, "the session is closed");
    if (handle->is_busy)
        luaL_error(L, "a session cannot be read or closed from its own handlers or timers; "
                      "perf.stop() ends it");
    return handle;
}

void handle_raise(lua_State *L, int index, GError *error)
{
    lua_getiuservalue(L, index, HANDLE_DATA);
    lua_getfield(L, -1, "fail");
    lua_pushstring(L, error->message);
    g_error_free(error);
    lua_call(L, 1, 0);
}

const struct event *handle_wait(lua_State *L, int index, struct handle *handle)
{
    const struct event *event = NULL;
    bool was_busy = handle->is_busy, has_more = true;
    GError *error = NULL;

    handle->is_busy = true;
    if (lock_is_wanted(&handle->host->lock)) {
        host_unlock(handle->host);
        host_lock(handle->host);
    }
    while (has_more && !handle->is_stopped && !session_interrupted(handle->session) &&
           !(event = session_next(handle->session))) {
        if (session_header(handle->session)->is_stream)
            fflush(stdout); /* what the script has said must not wait for the next event */
        host_unlock(handle->host);
        has_more = session_refill(handle->session, &error);
        host_lock(handle->host);
    }
    handle->is_busy = was_busy;
    if (error)
        handle_raise(L, index, error);
    return event;
}
