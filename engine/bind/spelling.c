/* How near one name is to another. */
#include "bind/list.h"

static int distance(lua_State *L)
{
    size_t edits = host_edit_distance(luaL_checkstring(L, 1), luaL_checkstring(L, 2));

    lua_pushinteger(L, (lua_Integer)edits);
    return 1;
}

/* core.spelling.nearest(name, names) */
static int nearest(lua_State *L)
{
    const char *key = luaL_checkstring(L, 1);
    lua_Integer count = luaL_len(L, 2);
    const char **names = host_new_object(L, (count + 1) * sizeof(*names), 0, NULL);

    for (lua_Integer i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 2, i + 1) == LUA_TSTRING, 2, "strings expected");
        names[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    lua_pushstring(L, host_nearest_name(key, names));
    return 1;
}

void bind_spelling(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"distance", distance},
        {"nearest", nearest},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
}
