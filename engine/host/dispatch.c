#include "host/dispatch.h"

enum {
    BUSY = DISPATCH_ROUTER + 1, /* frees the session however the loop ends */
    SPARE_STACK = 2 * LUA_MINSTACK,
};

int dispatch_anchor(struct dispatch *dispatch)
{
    luaL_checkstack(dispatch->L, SPARE_STACK, "too many handlers");
    lua_insert(dispatch->L, ++dispatch->last_anchor);
    return dispatch->last_anchor;
}

void *dispatch_allocate(struct dispatch *dispatch, size_t size)
{
    void *memory = host_new_object(dispatch->L, size, 0, NULL);

    dispatch_anchor(dispatch);
    return memory;
}

static void forget_routes(struct dispatch *dispatch)
{
    size_t type_count = session_header(dispatch->handle->session)->types->len;

    dispatch->handle->routes_are_stale = false;
    lua_settop(dispatch->L, dispatch->last_anchor = BUSY);
    dispatch->route_count = RECORD_KIND_END + 2 * type_count; /* a pipe may announce more */
    dispatch->routes = dispatch_allocate(dispatch, dispatch->route_count * sizeof(struct route *));
}

static const struct route *add_route(struct dispatch *dispatch, const struct record *record)
{
    const struct route *route = dispatch->make_route(dispatch, record);

    for (int i = 0; i < route->count; i++)
        dispatch->most_values = MAX(dispatch->most_values, route->handlers[i].value_count);
    lua_settop(dispatch->L, dispatch->last_anchor);
    luaL_checkstack(dispatch->L, dispatch->most_values + SPARE_STACK, "too many arguments");
    return route;
}

static inline const struct route *route_of(struct dispatch *dispatch, const struct record *record)
{
    size_t number =
        record->kind == RECORD_SAMPLE ? RECORD_KIND_END + record->type->index : record->kind;

    if (dispatch->handle->routes_are_stale || number >= dispatch->route_count)
        forget_routes(dispatch);
    if (!dispatch->routes[number])
        dispatch->routes[number] = add_route(dispatch, record);
    return dispatch->routes[number];
}

static inline void call_handler(const struct dispatch *dispatch, const struct handler *handler)
{
    lua_pushvalue(dispatch->L, handler->function);
    for (int i = 0; i < handler->value_count; i++)
        handler->values[i]->push(dispatch, handler->values[i]);
    lua_call(dispatch->L, handler->value_count, 0);
}

static int end_busy(lua_State *L)
{
    struct handle *handle = *(struct handle **)lua_touserdata(L, 1);

    handle->is_busy = false;
    handle->current = NULL;
    return 0;
}

static void begin_busy(lua_State *L, struct handle *handle)
{
    lua_settop(L, BUSY - 1);
    *(struct handle **)host_new_object(L, sizeof(struct handle *), 0, NULL) = handle;
    lua_newtable(L);
    lua_pushcfunction(L, end_busy);
    lua_setfield(L, -2, "__close");
    lua_setmetatable(L, BUSY);
    lua_toclose(L, BUSY);
    handle->is_busy = true;
}

void dispatch_run(lua_State *L, route_maker *make_route)
{
    struct handle *handle = check_idle_handle(L, DISPATCH_SESSION);
    struct dispatch dispatch = {.L = L, .handle = handle, .make_route = make_route};

    begin_busy(L, handle);
    while ((dispatch.event = handle_next(L, DISPATCH_SESSION, handle))) {
        const struct route *route = route_of(&dispatch, &dispatch.event->record);

        dispatch.serial++;
        handle->current = dispatch.event;
        for (int i = 0; i < route->count; i++)
            call_handler(&dispatch, &route->handlers[i]);
        handle->current = NULL;
    }
}
