/* Lua values as JSON. Integers are exact, and an object's keys are sorted. */
#include "export/json.h"

#include <stdlib.h>

#include "bind/bindings.h"
#include "text/put.h"

#define ENCODER "perf.json.encoder"

enum {
    MAX_DEPTH = 200,
    STACK_PER_LEVEL = 8,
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
};

/* Writes the value on top of the stack, and pops it. */
static void put_value(lua_State *L, struct encoder *encoder, int depth);

static void put_array(lua_State *L, struct encoder *encoder, int depth)
{
    put(encoder->out, "[");
    for (lua_Integer i = 1, length = lua_rawlen(L, -1); i <= length; i++) {
        if (i > 1)
            put(encoder->out, ",");
        lua_rawgeti(L, -1, i);
        put_value(L, encoder, depth);
    }
    put(encoder->out, "]");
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

static void collect_members(lua_State *L, GString *members)
{
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        struct member member = {0};
        if (lua_type(L, -2) == LUA_TSTRING)
            member.name = lua_tolstring(L, -2, &member.length);
        else if (lua_isinteger(L, -2))
            member.index = lua_tointeger(L, -2);
        else
            luaL_error(L, "JSON has no form for a key that is a %s", luaL_typename(L, -2));
        put_bytes(members, &member, sizeof(member));
    }
}

/* Writes a member's key, and pushes its value. */
static void put_key(lua_State *L, GString *out, struct member member)
{
    if (member.name) {
        json_put_string(out, member.name, member.length);
        put(out, ":");
        lua_pushlstring(L, member.name, member.length);
    } else {
        put(out, "\"");
        put_signed(out, member.index, 0);
        put(out, "\":");
        lua_pushinteger(L, member.index);
    }
    lua_rawget(L, -2);
}

static void put_object(lua_State *L, struct encoder *encoder, int depth)
{
    GString *members = encoder->members;
    size_t first = members->len;

    collect_members(L, members);

    size_t end = members->len, count = (end - first) / sizeof(struct member);

    if (count > 1)
        qsort(members->str + first, count, sizeof(struct member), compare_members);
    put(encoder->out, "{");
    for (size_t at = first; at < end; at += sizeof(struct member)) {
        if (at > first)
            put(encoder->out, ",");
        put_key(L, encoder->out, *(struct member *)(members->str + at));
        put_value(L, encoder, depth);
    }
    put(encoder->out, "}");
    members->len = first;
}

/* A table is an array if it has an element 1 or is empty, unless dkjson's mark says otherwise. */
static bool is_array(lua_State *L)
{
    int top = lua_gettop(L);
    bool array;
    if (luaL_getmetafield(L, top, "__jsontype") == LUA_TSTRING) {
        array = strcmp(lua_tostring(L, -1), "array") == 0;
    } else {
        array = lua_rawgeti(L, top, 1) != LUA_TNIL || !lua_next(L, top); /* from that nil */
    }
    lua_settop(L, top);
    return array;
}

/* Replaces a value that works its keys out when they are read with a table of what `pairs` gives.
 */
static void make_plain(lua_State *L)
{
    if (luaL_getmetafield(L, -1, "__pairs") == LUA_TNIL)
        return;
    lua_pop(L, 1);
    host_require(L, "perf.runtime.plain");
    lua_insert(L, -2);
    lua_call(L, 1, 1);
}

static void put_value(lua_State *L, struct encoder *encoder, int depth)
{
    GString *out = encoder->out;
    size_t length;
    switch (lua_type(L, -1)) {
    case LUA_TNUMBER:
        lua_isinteger(L, -1) ? put_signed(out, lua_tointeger(L, -1), 0)
                             : json_put_float(out, lua_tonumber(L, -1));
        break;
    case LUA_TSTRING: {
        const char *text = lua_tolstring(L, -1, &length);
        json_put_string(out, text, length);
        break;
    }
    case LUA_TBOOLEAN:
        lua_toboolean(L, -1) ? put(out, "true") : put(out, "false");
        break;
    case LUA_TNIL:
    case LUA_TLIGHTUSERDATA:
        put(out, "null");
        break;
    default:
        if (depth == MAX_DEPTH || !lua_checkstack(L, STACK_PER_LEVEL))
            luaL_error(L, "the table contains itself, or is nested too deeply for JSON");
        make_plain(L);
        if (!lua_istable(L, -1))
            luaL_error(L, "JSON has no form for a %s", luaL_typename(L, -1));
        (is_array(L) ? put_array : put_object)(L, encoder, depth + 1);
    }
    lua_pop(L, 1);
}

/* The table at stack index 1 as an object with the keys at index 2, in their order. */
static void put_row(lua_State *L, struct encoder *encoder)
{
    lua_pushvalue(L, 1);
    make_plain(L);
    lua_replace(L, 1);
    luaL_checktype(L, 1, LUA_TTABLE);
    put(encoder->out, "{");
    for (lua_Integer i = 1; lua_rawgeti(L, 2, i) == LUA_TSTRING; i++) {
        size_t length;
        const char *name = lua_tolstring(L, -1, &length);
        if (i > 1)
            put(encoder->out, ",");
        json_put_string(encoder->out, name, length);
        put(encoder->out, ":");
        lua_rawget(L, 1);
        put_value(L, encoder, 1);
    }
    put(encoder->out, "}");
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
    if (lua_istable(L, 2)) {
        put_row(L, encoder);
    } else {
        lua_pushvalue(L, 1);
        put_value(L, encoder, 0);
    }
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
