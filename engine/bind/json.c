/* Lua values as JSON. Integers are exact, and an object's keys are sorted. */
#include "export/json.h"

#include <stdlib.h>

#include "bind/bindings.h"
#include "text/put.h"

#define ENCODER "perf.json.encoder"

enum {
    MAX_DEPTH = 200,
    VALUES_KEPT = 8,
    STACK_PER_LEVEL = 2 * VALUES_KEPT + LUA_MINSTACK,
    KEPT_BUFFER_SIZE = 1 << 20
};

/* A userdata, so that an error leaks nothing. */
struct encoder {
    GString *out;
    GString *members; /* the struct member of every open object, innermost last */
};

struct member {
    const char *name; /* NULL for an integer key */
    size_t length;
    lua_Integer index;
    int value; /* its stack index, or 0 if it must be looked up again */
};

enum shape {
    SHAPE_BY_CONTENT, /* an array if it has an element 1 or is empty */
    SHAPE_ARRAY,
    SHAPE_OBJECT,
};

/* All of these take a positive stack index, and may leave values above it. */
static void put_value(lua_State *L, struct encoder *encoder, int index, int depth);

static void put_array(lua_State *L, struct encoder *encoder, int index, int depth)
{
    int top = lua_gettop(L);

    put_char(encoder->out, '[');
    for (lua_Integer i = 1, length = lua_rawlen(L, index); i <= length; i++) {
        if (i > 1)
            put_char(encoder->out, ',');
        lua_rawgeti(L, index, i);
        put_value(L, encoder, top + 1, depth);
        lua_settop(L, top);
    }
    put_char(encoder->out, ']');
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    if (a->name && b->name)
        return strcmp(a->name, b->name);
    if (a->name || b->name)
        return a->name ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Leaves the first few values on the stack, and returns how many members there are. */
static size_t collect_members(lua_State *L, GString *members, int index)
{
    size_t count = 0;

    for (lua_pushnil(L); lua_next(L, index); count++) {
        struct member member = {0};

        if (lua_type(L, -2) == LUA_TSTRING)
            member.name = lua_tolstring(L, -2, &member.length);
        else if (lua_isinteger(L, -2))
            member.index = lua_tointeger(L, -2);
        else
            luaL_error(L, "JSON has no form for a key that is a %s", luaL_typename(L, -2));
        if (count < VALUES_KEPT) {
            member.value = lua_gettop(L);
            lua_pushvalue(L, -2);
        } else {
            lua_pop(L, 1);
        }
        put_bytes(members, &member, sizeof(member));
    }
    return count;
}

static void put_member(lua_State *L, struct encoder *encoder, int index, struct member member,
                       int depth)
{
    if (member.name) {
        json_put_string(encoder->out, member.name, member.length);
    } else {
        put_char(encoder->out, '"');
        put_signed(encoder->out, member.index, 0);
        put_char(encoder->out, '"');
    }
    put_char(encoder->out, ':');
    if (!member.value) {
        member.name ? (void)lua_pushlstring(L, member.name, member.length)
                    : lua_pushinteger(L, member.index);
        lua_rawget(L, index);
        member.value = lua_gettop(L);
    }
    put_value(L, encoder, member.value, depth);
}

static void put_table(lua_State *L, struct encoder *encoder, int index, enum shape shape, int depth)
{
    if (shape == SHAPE_ARRAY || (shape == SHAPE_BY_CONTENT && lua_rawgeti(L, index, 1))) {
        put_array(L, encoder, index, depth);
        return;
    }

    GString *members = encoder->members;
    size_t first = members->len, count = collect_members(L, members, index);
    bool is_object = count || shape == SHAPE_OBJECT;
    int top = lua_gettop(L);

    if (count > 1)
        qsort(members->str + first, count, sizeof(struct member), compare_members);
    put_char(encoder->out, is_object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        if (i) {
            put_char(encoder->out, ',');
            lua_settop(L, top);
        }
        put_member(L, encoder, index, ((struct member *)(members->str + first))[i], depth);
    }
    put_char(encoder->out, is_object ? '}' : ']');
    members->len = first;
}

/* Replaces a value that works its keys out when they are read with a table of what `pairs` gives.
 */
static void make_plain(lua_State *L, int index)
{
    if (luaL_getmetafield(L, index, "__pairs") == LUA_TNIL)
        return;
    host_require(L, "perf.runtime.plain");
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    lua_replace(L, index);
}

/* The mark is dkjson's. */
static enum shape marked_shape(lua_State *L, int index)
{
    if (luaL_getmetafield(L, index, "__jsontype") != LUA_TSTRING)
        return SHAPE_BY_CONTENT;
    return g_str_equal(lua_tostring(L, -1), "array") ? SHAPE_ARRAY : SHAPE_OBJECT;
}

static void put_compound(lua_State *L, struct encoder *encoder, int index, int depth)
{
    enum shape shape = SHAPE_BY_CONTENT;

    if (depth == MAX_DEPTH || !lua_checkstack(L, STACK_PER_LEVEL))
        luaL_error(L, "the table contains itself, or is nested too deeply for JSON");
    if (lua_getmetatable(L, index)) {
        shape = marked_shape(L, index);
        make_plain(L, index);
    }
    if (!lua_istable(L, index))
        luaL_error(L, "JSON has no form for a %s", luaL_typename(L, index));
    put_table(L, encoder, index, shape, depth + 1);
}

static void put_value(lua_State *L, struct encoder *encoder, int index, int depth)
{
    GString *out = encoder->out;
    size_t length;

    switch (lua_type(L, index)) {
    case LUA_TNUMBER:
        lua_isinteger(L, index) ? put_signed(out, lua_tointeger(L, index), 0)
                                : json_put_float(out, lua_tonumber(L, index));
        break;
    case LUA_TSTRING: {
        const char *text = lua_tolstring(L, index, &length);

        json_put_string(out, text, length);
        break;
    }
    case LUA_TBOOLEAN:
        put(out, lua_toboolean(L, index) ? "true" : "false");
        break;
    case LUA_TNIL:
    case LUA_TLIGHTUSERDATA:
        put(out, "null");
        break;
    default:
        put_compound(L, encoder, index, depth);
    }
}

/* The table at stack index 1 as an object with the keys at index 2, in their order. */
static void put_row(lua_State *L, struct encoder *encoder)
{
    make_plain(L, 1);
    luaL_checktype(L, 1, LUA_TTABLE);
    put_char(encoder->out, '{');
    for (int i = 1, top = lua_gettop(L); lua_rawgeti(L, 2, i) == LUA_TSTRING; i++) {
        struct member member = {.value = top + 1};

        member.name = lua_tolstring(L, -1, &member.length);
        lua_rawget(L, 1);
        if (i > 1)
            put_char(encoder->out, ',');
        put_member(L, encoder, 1, member, 1);
        lua_settop(L, top);
    }
    put_char(encoder->out, '}');
}

static int encoder_gc(lua_State *L)
{
    struct encoder *encoder = luaL_checkudata(L, 1, ENCODER);
    if (encoder->out) {
        g_string_free(g_steal_pointer(&encoder->out), true);
        g_string_free(encoder->members, true);
    }
    return 0;
}

/*
 * Pushes the spare encoder, or a new one. While it is in use there is no spare, since any
 * allocation may run a finalizer that encodes something too.
 */
static struct encoder *take_encoder(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushnil(L);
    lua_replace(L, lua_upvalueindex(1));

    struct encoder *encoder = lua_touserdata(L, -1);
    if (!encoder || !encoder->out) {
        lua_pop(L, 1);
        encoder = host_new_object(L, sizeof(*encoder), 0, ENCODER);
        encoder->out = g_string_new(NULL);
        encoder->members = g_string_new(NULL);
    }
    encoder->out->len = encoder->members->len = 0;
    return encoder;
}

/* core.json.encode(value, keys) */
static int encode(lua_State *L)
{
    lua_settop(L, 2);

    struct encoder *encoder = take_encoder(L);
    if (lua_istable(L, 2))
        put_row(L, encoder);
    else
        put_value(L, encoder, 1, 0);
    lua_pushlstring(L, encoder->out->str, encoder->out->len);
    if (encoder->out->allocated_len > KEPT_BUFFER_SIZE) {
        g_string_free(encoder->out, true);
        encoder->out = g_string_new(NULL);
    }
    lua_copy(L, 3, lua_upvalueindex(1));
    return 1;
}

void bind_json(lua_State *L)
{
    static const luaL_Reg methods[] = {{"__gc", encoder_gc}, {NULL, NULL}};

    host_register_methods(L, ENCODER, methods);
    lua_pushnil(L);
    lua_pushcclosure(L, encode, 1);
    lua_setfield(L, -2, "encode");

    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
}
