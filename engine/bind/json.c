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
    int levels;       /* for which the stack has room */
};

struct member {
    const char *name; /* NULL for an integer key */
    size_t length;
    lua_Integer number;
    int value; /* its stack index, or 0 if it must be looked up again */
};

enum shape {
    SHAPE_BY_CONTENT, /* an array if it has an element 1 or is empty */
    SHAPE_ARRAY,
    SHAPE_OBJECT,
};

/* A value on the stack. Each call into Lua counts here, so what is known of it is passed along. */
struct slot {
    int index; /* positive */
    int type;
};

/* All of these may leave values on the stack. */
G_GNUC_NO_INLINE static void put_compound(lua_State *L, struct encoder *encoder, struct slot value,
                                          int depth);

__attribute__((always_inline)) static inline void put_value(lua_State *L, struct encoder *encoder,
                                                            struct slot value, int depth)
{
    GString *out = encoder->out;

    if (value.type == LUA_TSTRING) {
        size_t length;
        const char *text = lua_tolstring(L, value.index, &length);

        json_put_string(out, text, length);
    } else if (value.type == LUA_TNUMBER && lua_isinteger(L, value.index)) {
        put_signed(out, lua_tointeger(L, value.index), 0);
    } else if (value.type == LUA_TNUMBER) {
        json_put_float(out, lua_tonumber(L, value.index));
    } else if (value.type == LUA_TBOOLEAN) {
        put(out, lua_toboolean(L, value.index) ? "true" : "false");
    } else if (value.type == LUA_TNIL || value.type == LUA_TLIGHTUSERDATA) {
        put(out, "null");
    } else {
        put_compound(L, encoder, value, depth);
    }
}

static void put_array(lua_State *L, struct encoder *encoder, int table, int depth)
{
    int top = lua_gettop(L);

    put_char(encoder->out, '[');
    for (lua_Integer i = 1, length = lua_rawlen(L, table); i <= length; i++) {
        if (i > 1)
            put_char(encoder->out, ',');
        put_value(L, encoder, (struct slot){top + 1, lua_rawgeti(L, table, i)}, depth);
        lua_settop(L, top);
    }
    put_char(encoder->out, ']');
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    if (a->name && b->name)
        return (guchar)*a->name - (guchar)*b->name ?: strcmp(a->name, b->name);
    if (a->name || b->name)
        return a->name ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Most objects have so few that insertion is the quickest. */
static inline void sort_members(struct member *members, size_t count)
{
    if (count > VALUES_KEPT) {
        qsort(members, count, sizeof(*members), compare_members);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct member member = members[i];
        size_t at = i;

        for (; at && compare_members(&members[at - 1], &member) > 0; at--)
            members[at] = members[at - 1];
        members[at] = member;
    }
}

static bool has_first_element(lua_State *L, int table)
{
    bool has = lua_rawgeti(L, table, 1) != LUA_TNIL;

    lua_pop(L, 1);
    return has;
}

/*
 * Leaves the first few values on the stack, and returns how many members there are: none if the
 * table turns out to be an array.
 */
static size_t collect_members(lua_State *L, GString *members, int table, enum shape shape)
{
    size_t count = 0;

    for (lua_pushnil(L); lua_next(L, table); count++) {
        struct member *member = (struct member *)put_room(members, sizeof(*member));

        *member = (struct member){0};
        if (lua_type(L, -2) == LUA_TSTRING)
            member->name = lua_tolstring(L, -2, &member->length);
        else if (shape == SHAPE_BY_CONTENT && has_first_element(L, table))
            return 0;
        else if (lua_isinteger(L, -2))
            member->number = lua_tointeger(L, -2);
        else
            luaL_error(L, "JSON has no form for a key that is a %s", luaL_typename(L, -2));
        if (count < VALUES_KEPT) {
            member->value = lua_gettop(L);
            lua_pushvalue(L, -2);
        } else {
            lua_pop(L, 1);
        }
    }
    return count;
}

static void put_number_key(GString *out, char before, lua_Integer number)
{
    put_char(out, before);
    put_char(out, '"');
    put_signed(out, number, 0);
    put(out, "\":");
}

static inline void put_member(lua_State *L, struct encoder *encoder, int table, char before,
                              const struct member *member, int depth)
{
    int value = member->value;

    if (member->name)
        json_put_key(encoder->out, before, member->name, member->length);
    else
        put_number_key(encoder->out, before, member->number);
    if (!value) {
        member->name ? (void)lua_pushlstring(L, member->name, member->length)
                     : lua_pushinteger(L, member->number);
        lua_rawget(L, table);
        value = lua_gettop(L);
    }
    put_value(L, encoder, (struct slot){value, lua_type(L, value)}, depth);
}

static void put_table(lua_State *L, struct encoder *encoder, int table, enum shape shape, int depth)
{
    GString *members = encoder->members;
    size_t first = members->len;
    size_t count = shape == SHAPE_ARRAY ? 0 : collect_members(L, members, table, shape);

    if (count) {
        int top = count > 1 ? lua_gettop(L) : 0;

        sort_members((struct member *)(members->str + first), count);
        for (size_t i = 0; i < count; i++) {
            if (i)
                lua_settop(L, top);
            put_member(L, encoder, table, i ? ',' : '{',
                       (struct member *)(members->str + first) + i, depth);
        }
        put_char(encoder->out, '}');
    } else if (shape == SHAPE_OBJECT) {
        put(encoder->out, "{}");
    } else {
        put_array(L, encoder, table, depth);
    }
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

static void make_room(lua_State *L, struct encoder *encoder, int levels)
{
    if (levels > MAX_DEPTH || !lua_checkstack(L, levels * STACK_PER_LEVEL))
        luaL_error(L, "the table contains itself, or is nested too deeply for JSON");
    encoder->levels = levels;
}

static void put_compound(lua_State *L, struct encoder *encoder, struct slot value, int depth)
{
    enum shape shape = SHAPE_BY_CONTENT;

    if (depth >= encoder->levels)
        make_room(L, encoder, depth + 1);
    if (lua_getmetatable(L, value.index)) {
        shape = marked_shape(L, value.index);
        make_plain(L, value.index);
        value.type = lua_type(L, value.index);
    }
    if (value.type != LUA_TTABLE)
        luaL_error(L, "JSON has no form for a %s", lua_typename(L, value.type));
    put_table(L, encoder, value.index, shape, depth + 1);
}

/* The table at stack index 1 as an object with the keys at index 2, in their order. */
static void put_row(lua_State *L, struct encoder *encoder)
{
    make_plain(L, 1);
    luaL_checktype(L, 1, LUA_TTABLE);
    for (int i = 1, top = lua_gettop(L); lua_rawgeti(L, 2, i) == LUA_TSTRING; i++) {
        struct member member = {.value = top + 1};

        member.name = lua_tolstring(L, -1, &member.length);
        lua_rawget(L, 1);
        put_member(L, encoder, 1, i > 1 ? ',' : '{', &member, 1);
        lua_settop(L, top);
    }
    put(encoder->out, encoder->out->len ? "}" : "{}");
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
    encoder->out->len = encoder->members->len = encoder->levels = 0;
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
        put_value(L, encoder, (struct slot){1, lua_type(L, 1)}, 0);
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
