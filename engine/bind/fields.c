/* The `f` of a tracepoint's sample: a copy of the payload, decoded a field at a time. */
#include "bind/handle.h"

/* What the `f`s of one tracepoint share. Their metatable keeps it, and it keeps the session. */
struct layout {
    const struct handle *handle;
    const struct tracepoint *tracepoint;
    const struct table *keys;
    bool swap;
    const char *names[];
};

struct fields {
    const struct layout *layout;
    size_t size;
    uint8_t payload[];
};

static void push_array(lua_State *L, const struct field *field, struct bytes value, bool swap)
{
    int count = (int)(value.size / field->element_size);

    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushinteger(L,
                        field_integer(field, value.data + (size_t)i * field->element_size, swap));
        lua_rawseti(L, -2, i + 1);
    }
    luaL_setmetatable(L, DESCRIBED_TYPE);
}

inline void push_field(lua_State *L, const struct field *field, struct bytes payload, bool swap)
{
    struct bytes value = field_bytes(field, payload, swap);

    if (!value.data)
        lua_pushnil(L);
    else if (field->shape == FIELD_INTEGER)
        lua_pushinteger(L, field_integer(field, value.data, swap));
    else if (field->shape == FIELD_STRING)
        lua_pushlstring(L, (const char *)value.data, strnlen((const char *)value.data, value.size));
    else
        push_array(L, field, value, swap);
}

/* The metatable is hidden, so the first argument of a metamethod is always ours. */
static inline const struct fields *to_fields(lua_State *L)
{
    const struct fields *fields = lua_touserdata(L, 1);

    if (!fields->layout->handle->session)
        luaL_error(L, "the session is gone");
    return fields;
}

/* For a name too long to be interned, or a wrong one. */
static const struct field *find_by_text(lua_State *L, const struct layout *layout)
{
    const struct tracepoint *tracepoint = layout->tracepoint;
    const char *key = luaL_tolstring(L, 2, NULL);
    const struct field *field = tracepoint_field(tracepoint, key);

    if (!field)
        host_no_such_key(L, lua_pushfstring(L, "%s:%s", tracepoint->system, tracepoint->name), key,
                         layout->names);
    return field;
}

static int index_fields(lua_State *L)
{
    const struct fields *fields = to_fields(L);
    const struct layout *layout = fields->layout;
    int position = keys_find(layout->keys, L, 2);

    push_field(L, position < 0 ? find_by_text(L, layout) : &layout->tracepoint->fields[position],
               (struct bytes){fields->payload, fields->size}, layout->swap);
    return 1;
}

static int pairs_of_fields(lua_State *L)
{
    const struct layout *layout = to_fields(L)->layout;

    return push_pairs(L, layout->names + layout->tracepoint->common_count);
}

static void push_layout(lua_State *L, int handle_index, const struct event_type *type)
{
    const struct tracepoint *tracepoint = type->tracepoint;
    size_t size = sizeof(struct layout) + (tracepoint->field_count + 1) * sizeof(char *);
    struct layout *layout = host_new_object(L, size, 2, NULL);

    layout->handle = lua_touserdata(L, handle_index);
    layout->tracepoint = tracepoint;
    layout->swap = type->swap;
    for (size_t i = 0; i < tracepoint->field_count; i++)
        layout->names[i] = tracepoint->fields[i].name;
    layout->keys = keys_new(L, layout->names);
    lua_setiuservalue(L, -2, 1);
    lua_pushvalue(L, handle_index);
    lua_setiuservalue(L, -2, 2);
}

/* Leaves the table of all such metatables below it. */
static void push_fields_metatable(lua_State *L, int handle_index, const struct event_type *type)
{
    static const luaL_Reg metamethods[] = {{"__index", index_fields},
                                           {"__pairs", pairs_of_fields},
                                           {"__tostring", describe_pairs},
                                           {NULL, NULL}};

    lua_getiuservalue(L, handle_index, HANDLE_FIELD_TYPES);
    if (lua_rawgetp(L, -1, type->tracepoint) == LUA_TNIL) {
        lua_pop(L, 1);
        luaL_newlib(L, metamethods);
        host_set_string(L, "__name", "perf.fields");
        host_set_string(L, "__metatable", "perf.fields");
        push_layout(L, handle_index, type);
        lua_rawseti(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, type->tracepoint);
    }
}

static void push_tracepoint_fields(lua_State *L, int handle_index, const struct record *sample)
{
    struct bytes payload = sample_raw(sample);
    struct fields *fields = lua_newuserdatauv(L, sizeof(*fields) + payload.size, 0);

    push_fields_metatable(L, handle_index, sample->type);
    lua_rawgeti(L, -1, 1);
    *fields = (struct fields){lua_touserdata(L, -1), payload.size};
    if (payload.size)
        memcpy(fields->payload, payload.data, payload.size);
    lua_pop(L, 1);
    lua_setmetatable(L, -3);
    lua_pop(L, 1);
}

void push_fields(lua_State *L, int handle_index, const struct event *event)
{
    const struct record *record = &event->record;

    if (record->kind != RECORD_SAMPLE) {
        push_sideband(L, session_header(check_session(L, handle_index)), record);
    } else if (record->type->tracepoint) {
        push_tracepoint_fields(L, handle_index, record);
    } else {
        lua_pushnil(L);
    }
}
