/*
 * Frames in Lua: one userdata for each interned frame, so that frames work as table keys and cannot
 * be changed. Each has a metatable of its own, which is its own __index and keeps every value that
 * has been read. Lua finds those without a call.
 */
#include "bind/frame.h"

#include "bind/handle.h"

#define FRAME_TYPE "perf.frame"
#define VALUES_TYPE "perf.frame.values"

enum {
    FIRST_SLOTS = 8 /* of a metatable: what makes it one, and two values */
};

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
static const char own_frame;         /* the key of the struct frame in its metatable */

void push_frame_table(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &frames_by_address);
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

/* The __index of a frame's metatable, for a value that it does not have yet. */
static int find_value(lua_State *L)
{
    lua_rawgetp(L, 1, &own_frame);

    const struct frame *frame = lua_touserdata(L, -1);

    push_value(L, frame, check_key(L));
    lua_pushvalue(L, 2);
    lua_pushvalue(L, -2);
    lua_rawset(L, 1);
    return 1;
}

/* The metatable is hidden, so in its functions the first argument is always a frame. */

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
    const struct frame *frame = *(const struct frame **)lua_touserdata(L, 1);
    char offset[24] = "";

    if (frame->symbol && !frame->inlined)
        g_snprintf(offset, sizeof(offset), "+0x%" G_GINT64_MODIFIER "x",
                   frame->address - frame->symbol->start);
    lua_pushfstring(L, "%s%s (%s)", frame->name ? frame->label : "[unknown]", offset,
                    frame->inlined ? "inlined" : frame->dso ?: "[unknown]");
    return 1;
}

static void push_new_frame(lua_State *L, const struct frame *frame)
{
    static const luaL_Reg metamethods[] = {
        {"__newindex", frame_newindex},
        {"__pairs", frame_pairs},
        {"__tostring", frame_tostring},
        {NULL, NULL},
    };

    *(const struct frame **)lua_newuserdatauv(L, sizeof(void *), 0) = frame;
    lua_createtable(L, 0, FIRST_SLOTS);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_setfuncs(L, metamethods, 0);
    host_set_string(L, "__metatable", FRAME_TYPE);
    lua_pushlightuserdata(L, (void *)frame);
    lua_rawsetp(L, -2, &own_frame);
    luaL_setmetatable(L, VALUES_TYPE);
    lua_setmetatable(L, -2);
}

void push_frame_from(lua_State *L, int frame_table, const struct frame *frame)
{
    if (lua_rawgetp(L, frame_table, frame) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    push_new_frame(L, frame);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, frame_table, frame);
}

void push_frame(lua_State *L, const struct frame *frame)
{
    push_frame_table(L);
    push_frame_from(L, lua_gettop(L), frame);
    lua_remove(L, -2);
}

void register_frames(lua_State *L)
{
    lua_newtable(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &frames_by_address);
    luaL_newmetatable(L, VALUES_TYPE);
    lua_createtable(L, 0, KEY_COUNT);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        lua_pushinteger(L, key);
        lua_setfield(L, -2, key_names[key]);
    }
    lua_pushcclosure(L, find_value, 1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}
