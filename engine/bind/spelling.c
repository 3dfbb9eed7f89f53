/* How near one name is to another. */
#include "bind/list.h"

static int distance(lua_State *L)
{
    size_t edits = host_edit_distance(luaL_checkstring(L, 1), luaL_checkstring(L, 2));

    lua_pushinteger(L, (lua_Integer)edits);
    return 1;
}

void bind_spelling(lua_State *L)
{
    lua_pushcfunction(L, distance);
    lua_setfield(L, -2, "distance");
}
