#include "host/route.h"

/* Pops a value, and returns its number. */
static int anchor(lua_State *L, int anchors)
{
    int number = lua_isnil(L, -1) ? 0 : (int)lua_rawlen(L, anchors) + 1;

    lua_rawseti(L, anchors, number);
    return number;
}

static int anchor_field(lua_State *L, int anchors, const char *key)
{
    lua_getfield(L, -1, key);
    return anchor(L, anchors);
}

/* true counts as 1. */
static lua_Integer number_field(lua_State *L, const char *key)
{
    lua_Integer number =
        lua_getfield(L, -1, key) == LUA_TNUMBER ? lua_tointeger(L, -1) : lua_toboolean(L, -1);

    lua_pop(L, 1);
    return number;
}

/* The router lists only basic keys, fields that the tracepoint has, and a switch's two flags. */
static void read_values(lua_State *L, int anchors, const struct record *record,
                        struct handler *handler)
{
    int count = (int)lua_rawlen(L, -1);
    struct value *values = host_new_object(L, count * sizeof(*values), 0, NULL);

    anchor(L, anchors);

    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, -1, i + 1);

        const char *name = lua_tostring(L, -1);

        if (record->kind != RECORD_SAMPLE && g_str_has_prefix(name, "f."))
            values[i].flag = g_str_equal(name, "f.out") ? PERF_RECORD_MISC_SWITCH_OUT
                                                        : PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        else if (!g_str_has_prefix(name, "f."))
            values[i].key = keys_find(host_of(L)->event_keys, L, lua_gettop(L));
        else if (!record->type->tracepoint ||
                 !(values[i].field = tracepoint_field(record->type->tracepoint, name + 2)))
            luaL_error(L, "these samples of %s have no field '%s'", record->type->name, name + 2);
        lua_pushstring(L, g_str_has_prefix(name, "f.") ? name + 2 : name);
        values[i].name = anchor(L, anchors);
        handler->reads_payload |= values[i].field != NULL;
        lua_pop(L, 1);
    }
    handler->values = values;
    handler->value_count = count;
}

static struct handler read_handler(lua_State *L, int anchors, const struct record *record)
{
    struct handler handler = {0};

    handler.function = anchor_field(L, anchors, "call");
    handler.e = anchor_field(L, anchors, "e");
    handler.f = anchor_field(L, anchors, "f");
    handler.name = anchor_field(L, anchors, "name");
    handler.callchain = anchor_field(L, anchors, "callchain");
    handler.sample = anchor_field(L, anchors, "sample");
    handler.unused = number_field(L, "unused");
    handler.wants_event = number_field(L, "wants_event");
    handler.wants_fields = number_field(L, "wants_fields");
    if (lua_getfield(L, -1, "values") == LUA_TTABLE)
        read_values(L, anchors, record, &handler);
    lua_pop(L, 1);
    return handler;
}

const struct route *route_new(lua_State *L, int handle, int router, int anchors,
                              const struct record *record)
{
    static const struct route nowhere;
    bool is_sample = record->kind == RECORD_SAMPLE;

    if (!record_kind_name(record->kind))
        return &nowhere;
    lua_pushvalue(L, router);
    if (is_sample)
        push_event_type(L, handle, record->type);
    else
        lua_pushstring(L, record_kind_name(record->kind));
    lua_call(L, 1, 1);

    int count = (int)luaL_len(L, -1);
    struct route *route =
        host_new_object(L, sizeof(*route) + count * sizeof(struct handler), 0, NULL);

    anchor(L, anchors);
    for (; route->count < count; route->count++) {
        lua_geti(L, -1, route->count + 1);
        route->handlers[route->count] = read_handler(L, anchors, record);
        route->wants_event |= route->handlers[route->count].wants_event;
        route->wants_fields |= route->handlers[route->count].wants_fields;
        route->most_arguments =
            MAX(route->most_arguments, route->handlers[route->count].value_count);
        lua_pop(L, 1);
    }
    if (is_sample && record->type->tracepoint) {
        route->most_arguments += (int)record->type->tracepoint->field_count;
        push_fields_metatable(L, handle, record->type);
        route->layout = fields_layout(L, -1);
        route->fields_metatable = anchor(L, anchors);
    }
    lua_pop(L, 1);
    return route;
}
