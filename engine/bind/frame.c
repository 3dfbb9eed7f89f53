/*
 * Frames in Lua: one table for each interned frame, so that frames work as table keys. It starts
 * empty, and keeps each value that is read of it, which from then on costs what any table's does.
 */
#include "bind/frame.h"

#include "bind/handle.h"

#define FRAME_TYPE "perf.frame"

enum key {
    KEY_NAME,
    KEY_SYMBOL,
    KEY_OFFSET,
    KEY_DSO,
    KEY_ADDRESS,
    KEY_FILE,
    KEY_LINE,
    KEY_INLINED,
    KEY_KERNEL,
    KEY_JIT,
    KEY_PYTHON,
    KEY_COUNT,
};

static const char *const key_names[KEY_COUNT + 1] = {
    "name", "symbol",  "offset", "dso", "address", "file",
    "line", "inlined", "kernel", "jit", "python",
};

static const char frames_by_address; /* in the registry */
static const char own_frame;         /* the key of the struct frame in its table */

void push_frame_table(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &frames_by_address);
}

void push_frame_from(lua_State *L, int frame_table, const struct frame *frame)
{
    if (lua_rawgetp(L, frame_table, frame) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    lua_createtable(L, 0, 2);
    lua_pushlightuserdata(L, (void *)frame);
    lua_rawsetp(L, -2, &own_frame);
    luaL_setmetatable(L, FRAME_TYPE);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, frame_table, frame);
}

void push_frame(lua_State *L, const struct frame *frame)
{
    push_frame_table(L);
    push_frame_from(L, lua_gettop(L), frame);
    lua_remove(L, -2);
}

static const struct frame *check_frame(lua_State *L)
{
    if (!lua_istable(L, 1) || lua_rawgetp(L, 1, &own_frame) != LUA_TLIGHTUSERDATA)
        luaL_typeerror(L, 1, FRAME_TYPE);
    return lua_touserdata(L, -1);
}

static void push_if_known(lua_State *L, bool is_known, uint64_t value)
{
    if (is_known)
        lua_pushinteger(L, value);
    else
        lua_pushnil(L);
}

static void push_value(lua_State *L, const struct frame *frame, enum key key)
{
    switch (key) {
    case KEY_NAME:
        lua_pushlstring(L, frame->label, frame->label_length);
        break;
    case KEY_SYMBOL:
        lua_pushstring(L, frame->name);
        break;
    case KEY_OFFSET:
        push_if_known(L, frame->symbol, frame->symbol ? frame->address - frame->symbol->start : 0);
        break;
    case KEY_DSO:
        lua_pushstring(L, frame->dso);
        break;
    case KEY_ADDRESS:
        push_if_known(L, frame->has_address, frame->address);
        break;
    case KEY_FILE:
        lua_pushstring(L, frame_source(frame).file);
        break;
    case KEY_LINE:
        push_if_known(L, frame_source(frame).line, frame_source(frame).line);
        break;
    case KEY_INLINED:
        lua_pushboolean(L, frame->inlined);
        break;
    case KEY_KERNEL:
        lua_pushboolean(L, frame->in_kernel);
        break;
    default:
        lua_pushboolean(L, frame->kind == (key == KEY_JIT ? BINARY_JIT : BINARY_PYTHON));
    }
}

/* The number of the key at index 2. The first upvalue maps names to numbers. */
static enum key check_key(lua_State *L)
{
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL)
        host_no_such_key(L, "a frame", luaL_tolstring(L, 2, NULL), key_names);
    return lua_tointeger(L, -1);
}

static int frame_index(lua_State *L)
{
    push_value(L, check_frame(L), check_key(L));
    lua_pushvalue(L, 2);
    lua_pushvalue(L, -2);
    lua_rawset(L, 1);
    return 1;
}

static int frame_newindex(lua_State *L)
{
    return luaL_error(L, "a frame cannot be changed: all its stacks share it");
}

static int frame_pairs(lua_State *L)
{
    return push_pairs(L, key_names);
}

static int frame_tostring(lua_State *L)
{
    const struct frame *frame = check_frame(L);
    char offset[24] = "";

    if (frame->symbol && !frame->inlined)
        g_snprintf(offset, sizeof(offset), "+0x%" G_GINT64_MODIFIER "x",
                   frame->address - frame->symbol->start);
    lua_pushfstring(L, "%s%s (%s)", frame->name ? frame->label : "[unknown]", offset,
                    frame->inlined ? "inlined" : frame->dso ?: "[unknown]");
    return 1;
}

void register_frames(lua_State *L)
{
    static const luaL_Reg metamethods[] = {
        {"__index", frame_index},
        {"__newindex", frame_newindex},
        {"__pairs", frame_pairs},
        {"__tostring", frame_tostring},
        {NULL, NULL},
    };

    lua_newtable(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &frames_by_address);
    luaL_newmetatable(L, FRAME_TYPE);
    lua_createtable(L, 0, KEY_COUNT);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        lua_pushinteger(L, key);
        lua_setfield(L, -2, key_names[key]);
    }
    luaL_setfuncs(L, metamethods, 1);
    lua_pop(L, 1);
}
