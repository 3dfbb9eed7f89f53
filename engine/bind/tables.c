/* perf.core.tables: control over the size of a table, which Lua itself does not give. */
#include "bind/bindings.h"

enum {
    SLOTS_PER_KEY = 8
};

static int roomy(lua_State *L)
{
    int count = 0;

    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1))
        count++;
    lua_createtable(L, 0, MIN(count, INT_MAX / SLOTS_PER_KEY) * SLOTS_PER_KEY);
    for (lua_pushnil(L); lua_next(L, 1); lua_rawset(L, 2)) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
    }
    return 1;
}

void bind_tables(lua_State *L)
{
    static const luaL_Reg functions[] = {{"roomy", roomy}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
