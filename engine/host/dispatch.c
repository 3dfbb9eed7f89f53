/*
 * The loop that hands a session's events to their handlers, and the iterator that returns them.
 * An event that nobody hears of never becomes a Lua value.
 */
#include "host/route.h"

#define BUSY_TYPE "perf.busy"

/* The stack of the loop. After these come copies of the anchors, which are quicker to push. */
enum {
    HANDLE = 1,
    ROUTER, /* function(event type or kind name): an array of handlers */
    BUSY,   /* frees the session however the loop ends */
    ROUTE_ARRAY,
    ANCHORS, /* the Lua values that routes refer to, by number */
    METATABLE,
    PIN,
    FIELDS_METATABLE,
    EVENT,
    FIELDS,
};

struct loop {
    lua_State *L;
    struct handle *handle;
    const struct route **routes; /* the kinds of record, and then the event types */
    size_t route_count;
    int room;                    /* on the stack, that the most demanding of them needs */
    const struct pin *pin;       /* at PIN */
    const struct layout *layout; /* of FIELDS_METATABLE */
};

static inline void push_anchor(lua_State *L, int number)
{
    lua_pushvalue(L, FIELDS + number);
}

static void forget_routes(struct loop *loop)
{
    lua_State *L = loop->L;

    loop->handle->routes_are_stale = false;
    loop->route_count =
        RECORD_KIND_END + 2 * (size_t)session_header(loop->handle->session)->types->len;
    loop->routes = host_new_object(L, loop->route_count * sizeof(struct route *), 0, NULL);
    lua_replace(L, ROUTE_ARRAY);
    lua_newtable(L);
    lua_replace(L, ANCHORS);
    lua_settop(L, FIELDS);
}

static const struct route *add_route(struct loop *loop, const struct record *record)
{
    lua_State *L = loop->L;
    const struct route *route = route_new(L, HANDLE, ROUTER, ANCHORS, record);
    int copied = lua_gettop(L) - FIELDS, count = (int)lua_rawlen(L, ANCHORS);

    loop->room = MAX(loop->room, route->most_arguments + 2 * LUA_MINSTACK);
    luaL_checkstack(L, count - copied + loop->room, "too many handlers or arguments");
    while (copied < count)
        lua_rawgeti(L, ANCHORS, ++copied);
    return route;
}

static inline const struct route *route_of(struct loop *loop, const struct record *record)
{
    size_t number =
        record->kind == RECORD_SAMPLE ? RECORD_KIND_END + record->type->index : record->kind;

    if (loop->handle->routes_are_stale || number >= loop->route_count)
        forget_routes(loop);
    if (!loop->routes[number])
        loop->routes[number] = add_route(loop, record);
    return loop->routes[number];
}

static inline void push_e(struct loop *loop, const struct event *event)
{
    if (!loop->pin || loop->pin->task != event->task) {
        loop->pin = push_pin(loop->L, HANDLE, event->task);
        lua_replace(loop->L, PIN);
    }
    push_event(loop->L, event, loop->pin, PIN, METATABLE);
}

static inline void push_f(struct loop *loop, const struct route *route, const struct event *event)
{
    if (!route->layout || !event->record.type->tracepoint) {
        push_fields(loop->L, HANDLE, event);
        return;
    }
    if (loop->layout != route->layout) {
        loop->layout = route->layout;
        push_anchor(loop->L, route->fields_metatable);
        lua_replace(loop->L, FIELDS_METATABLE);
    }
    push_tracepoint_fields(loop->L, &event->record, route->layout, FIELDS_METATABLE);
}

/* An anchored function is called with e; any other value is itself the argument. */
static void push_made_from_event(lua_State *L, int number)
{
    push_anchor(L, number);
    if (lua_isfunction(L, -1)) {
        lua_pushvalue(L, EVENT);
        lua_call(L, 1, 1);
    }
}

static inline bool is_used(const struct handler *handler, int argument)
{
    return argument >= 64 || !(handler->unused >> argument & 1);
}

/* The arguments of perf's SYSTEM__EVENT handlers. */
static int push_positional(lua_State *L, const struct handler *handler, const struct event *event)
{
    enum {
        NAME,
        CONTEXT,
        CPU,
        SECONDS,
        NANOSECONDS,
        PID,
        COMM,
        CALLCHAIN,
        FIRST_FIELD
    };
    const struct record *record = &event->record;
    const struct tracepoint *tracepoint = record->type->tracepoint;
    int count =
        FIRST_FIELD + (tracepoint ? (int)(tracepoint->field_count - tracepoint->common_count) : 0);
    uint64_t time = record->time == NO_TIME ? 0 : record->time, second = 1000000000;
    struct bytes payload = sample_raw(record);

    /* Lua fills in the nils at the end by itself, and faster. */
    while (count && !handler->sample && !is_used(handler, count - 1))
        count--;
    for (int i = 0; i < count; i++) {
        if (!is_used(handler, i))
            lua_pushnil(L);
        else if (i >= FIRST_FIELD)
            push_field(L, &tracepoint->fields[tracepoint->common_count + i - FIRST_FIELD], payload,
                       record->swap);
        else if (i == COMM)
            lua_pushstring(L, event->task->comm);
        else if (i == NAME || i == CALLCHAIN)
            push_made_from_event(L, i == NAME ? handler->name : handler->callchain);
        else if (i == CONTEXT)
            lua_pushvalue(L, EVENT);
        else if (i == PID && tracepoint && tracepoint->common_pid)
            push_field(L, tracepoint->common_pid, payload, record->swap);
        else if (i == PID || i == CPU)
            lua_pushinteger(L, i == PID ? event->task->tid : record_cpu(record));
        else
            lua_pushinteger(L, (lua_Integer)(i == SECONDS ? time / second : time % second));
    }
    if (handler->sample)
        push_made_from_event(L, handler->sample);
    return count + (handler->sample != 0);
}

static inline void push_value(lua_State *L, const struct value *value, const struct event *event,
                              struct bytes payload)
{
    if (value->field)
        push_field(L, value->field, payload, event->record.swap);
    else if (value->flag)
        lua_pushboolean(L, event->record.misc & value->flag);
    else if (!push_basic_key(L, event, value->key))
        lua_pushnil(L);
}

static inline int push_values(lua_State *L, const struct handler *handler,
                              const struct event *event, struct bytes payload)
{
    for (int i = 0; i < handler->value_count; i++)
        push_value(L, &handler->values[i], event, payload);
    return handler->value_count;
}

/* Pushes the handler's own two tables, with this event's values in them. */
static inline int push_refilled(lua_State *L, const struct handler *handler,
                                const struct event *event, struct bytes payload)
{
    push_anchor(L, handler->e);
    if (handler->f)
        push_anchor(L, handler->f);
    for (struct value *value = handler->values; value < handler->values + handler->value_count;
         value++) {
        bool is_of_f = value->field || value->flag, is_comm = !is_of_f && value->key == KEY_COMM;

        if (is_comm && value->comm && g_str_equal(value->comm, event->task->comm))
            continue;
        push_anchor(L, value->name);
        push_value(L, value, event, payload);
        if (is_comm)
            value->comm = lua_tostring(L, -1);
        lua_settable(L, handler->f && !is_of_f ? -4 : -3);
    }
    return handler->f ? 2 : 1;
}

static inline void call_handler(lua_State *L, const struct handler *handler,
                                const struct event *event)
{
    int count = 1 + handler->wants_fields;

    push_anchor(L, handler->function);
    if (handler->values) {
        struct bytes payload =
            handler->reads_payload ? sample_raw(&event->record) : (struct bytes){0};

        count = handler->e ? push_refilled(L, handler, event, payload)
                           : push_values(L, handler, event, payload);
    } else if (handler->name) {
        count = push_positional(L, handler, event);
    } else {
        lua_pushvalue(L, EVENT);
        if (handler->wants_fields)
            lua_pushvalue(L, FIELDS);
    }
    lua_call(L, count, 0);
}

static inline void deliver(struct loop *loop, const struct route *route, const struct event *event)
{
    if (route->wants_event) {
        push_e(loop, event);
        lua_replace(loop->L, EVENT);
    }
    if (route->wants_fields) {
        push_f(loop, route, event);
        lua_replace(loop->L, FIELDS);
    }
    for (int i = 0; i < route->count; i++)
        call_handler(loop->L, &route->handlers[i], event);
}

static int end_busy(lua_State *L)
{
    struct handle *handle = *(struct handle **)lua_touserdata(L, 1);

    handle->is_busy = false;
    handle->current = NULL;
    return 0;
}

/* core.dispatch.run(session, router) */
static int dispatch(lua_State *L)
{
    struct handle *handle = check_idle_handle(L, HANDLE);
    struct loop loop = {.L = L, .handle = handle};

    lua_settop(L, ROUTER);
    luaL_checkstack(L, FIELDS + 2 * LUA_MINSTACK, NULL);
    *(struct handle **)host_new_object(L, sizeof(struct handle *), 0, BUSY_TYPE) = handle;
    lua_toclose(L, BUSY);
    lua_settop(L, FIELDS);
    luaL_getmetatable(L, EVENT_TYPE);
    lua_replace(L, METATABLE);
    handle->is_busy = true;
    for (const struct event *event; (event = handle_next(L, HANDLE, handle));) {
        const struct route *route = route_of(&loop, &event->record);

        if (route->count) {
            handle->current = event;
            deliver(&loop, route, event);
            handle->current = NULL;
        }
    }
    return 0;
}

/* Pushes an e without the loop's short cuts. The stack above the session is left untidy. */
static void push_lone_event(lua_State *L, int handle_index, const struct event *event)
{
    const struct pin *pin = push_pin(L, handle_index, event->task);

    luaL_getmetatable(L, EVENT_TYPE);
    push_event(L, event, pin, lua_gettop(L) - 1, lua_gettop(L));
}

/* core.dispatch.pull(session, wanted): the next e and f for which wanted[type index or "records"]
 * holds */
static int pull(lua_State *L)
{
    struct handle *handle = check_idle_handle(L, 1);

    for (const struct event *event; (event = handle_next(L, 1, handle)); lua_settop(L, 2)) {
        if (event->record.kind == RECORD_SAMPLE)
            lua_geti(L, 2, event->record.type->index + 1);
        else if (record_kind_name(event->record.kind))
            lua_getfield(L, 2, "records");
        if (lua_toboolean(L, 3)) {
            push_lone_event(L, 1, event);
            push_fields(L, 1, event);
            return 2;
        }
    }
    return 0;
}

/* core.dispatch.current_event(session): the one that is being handled, for an error message */
static int current_event(lua_State *L)
{
    const struct event *event = check_handle(L, 1)->current;

    if (event)
        push_lone_event(L, 1, event);
    return event != NULL;
}

static int reroute(lua_State *L)
{
    check_handle(L, 1)->routes_are_stale = true;
    return 0;
}

void bind_dispatch(lua_State *L)
{
    static const luaL_Reg functions[] = {{"run", dispatch},
                                         {"pull", pull},
                                         {"current_event", current_event},
                                         {"reroute", reroute},
                                         {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
    lua_newtable(L);
    for (unsigned kind = 0; kind < RECORD_KIND_END; kind++)
        if (record_kind_name(kind))
            host_set_boolean(L, record_kind_name(kind), true);
    lua_setfield(L, -2, "record_kinds");
    luaL_newmetatable(L, BUSY_TYPE);
    lua_pushcfunction(L, end_busy);
    lua_setfield(L, -2, "__close");
    lua_pop(L, 1);
}
