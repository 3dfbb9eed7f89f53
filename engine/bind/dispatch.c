/* A session's events, pushed to handlers or pulled by a loop. */
#include "bind/event.h"
#include "bind/route.h"

static int run(lua_State *L)
{
    dispatch_run(L, route_new);
    return 0;
}

/* Pushes an e of the session at index 1, above what making it leaves on the stack. */
static void push_lone_event(lua_State *L, const struct event *event)
{
    const struct pin *pin = push_pin(L, 1, event->task);

    luaL_getmetatable(L, EVENT_TYPE);
    push_event(L, event, pin, lua_gettop(L) - 1, lua_gettop(L));
}

static int pull(lua_State *L)
{
    struct handle *handle = check_idle_handle(L, 1);

    for (const struct event *event; (event = handle_next(L, 1, handle)); lua_settop(L, 2)) {
        if (event->record.kind == RECORD_SAMPLE)
            lua_geti(L, 2, event->record.type->index + 1);
        else if (record_kind_name(event->record.kind))
            lua_getfield(L, 2, "records");
        if (lua_toboolean(L, 3)) {
            push_lone_event(L, event);
            push_fields_of_event(L, lua_gettop(L));
            return 2;
        }
    }
    return 0;
}

static int current_event(lua_State *L)
{
    const struct event *event = check_handle(L, 1)->current;

    if (event)
        push_lone_event(L, event);
    return event != NULL;
}

static int reroute(lua_State *L)
{
    check_handle(L, 1)->routes_are_stale = true;
    return 0;
}

void bind_dispatch(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"run", run},         {"pull", pull}, {"current_event", current_event},
        {"reroute", reroute}, {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
    lua_newtable(L);
    for (unsigned kind = 0; kind < RECORD_KIND_END; kind++)
        if (record_kind_name(kind))
            host_set_boolean(L, record_kind_name(kind), true);
    lua_setfield(L, -2, "record_kinds");
}
