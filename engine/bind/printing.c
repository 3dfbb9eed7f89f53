/*
 * A script's `print` and `io.write`. Each call is one write to the file's buffer, with no printf
 * and no flush. `print` shows what is in a table.
 */
#include <errno.h>

#include "bind/handle.h"
#include "text/put.h"

static bool is_plain_table(lua_State *L, int index)
{
    if (!lua_istable(L, index))
        return false;
    if (luaL_getmetafield(L, index, "__tostring") == LUA_TNIL)
        return true;
    lua_pop(L, 1);
    return false;
}

/* Turns an argument into a string, unless it is an integer, which is quicker to write as it is. */
static void make_printable(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TSTRING || lua_isinteger(L, index))
        return;
    if (is_plain_table(L, index)) {
        lua_pushcfunction(L, describe_pairs);
        lua_pushvalue(L, index);
        lua_call(L, 1, 1);
    } else {
        luaL_tolstring(L, index, NULL);
    }
    lua_replace(L, index);
}

static void put_argument(GString *line, lua_State *L, int index)
{
    size_t length;

    if (lua_isinteger(L, index)) {
        put_signed(line, lua_tointeger(L, index), 0);
    } else {
        const char *text = lua_tolstring(L, index, &length);

        put_bytes(line, text, length);
    }
}

/* The upvalue is the file. */
static int print(lua_State *L)
{
    const luaL_Stream *stream = lua_touserdata(L, lua_upvalueindex(1));
    int count = lua_gettop(L);

    for (int i = 1; i <= count; i++)
        make_printable(L, i);
    if (!stream->closef)
        return luaL_error(L, "the output is closed");

    GString *line = host_scratch_text();

    for (int i = 1; i <= count; i++) {
        if (i > 1)
            put_char(line, '\t');
        put_argument(line, L, i);
    }
    put_char(line, '\n');
    if (fwrite(line->str, 1, line->len, stream->f) != line->len || ferror_unlocked(stream->f))
        return host_fail_to_write(L, g_strerror(errno));
    return 0;
}

/* The upvalue is the file, or a function that gives it. */
static int write_values(lua_State *L)
{
    int count = lua_gettop(L);
    bool is_simple = true;

    lua_pushvalue(L, lua_upvalueindex(1));
    if (lua_isfunction(L, -1))
        lua_call(L, 0, 1);
    for (int i = 1; i <= count; i++)
        is_simple &= lua_type(L, i) == LUA_TSTRING || lua_isinteger(L, i);

    const luaL_Stream *stream = luaL_checkudata(L, -1, LUA_FILEHANDLE);

    if (!is_simple || !stream->closef) { /* file:write() knows what to do */
        lua_getfield(L, -1, "write");
        lua_insert(L, -2);
        lua_rotate(L, 1, 2);
        lua_call(L, count + 1, LUA_MULTRET);
        return lua_gettop(L);
    }

    GString *text = host_scratch_text();

    for (int i = 1; i <= count; i++)
        put_argument(text, L, i);
    if (fwrite(text->str, 1, text->len, stream->f) != text->len)
        return luaL_fileresult(L, false, NULL);
    return 1;
}

static int write_to(lua_State *L)
{
    if (!lua_isfunction(L, 1))
        host_check_file(L, 1);
    lua_settop(L, 1);
    lua_pushcclosure(L, write_values, 1);
    return 1;
}

static int print_to(lua_State *L)
{
    host_check_file(L, 1);
    lua_settop(L, 1);
    lua_pushcclosure(L, print, 1);
    return 1;
}

void bind_printing(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"print_to", print_to}, {"write_to", write_to}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
