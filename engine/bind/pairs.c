/* `pairs` and `tostring` for values whose keys are computed when they are read. */
#include "bind/handle.h"

/* The upvalues are the object, which keeps the names alive, and the next of the names. */
static int next_pair(lua_State *L)
{
    for (const char *const *name = lua_touserdata(L, lua_upvalueindex(2)); *name; name++) {
        lua_pushstring(L, *name);
        if (lua_getfield(L, lua_upvalueindex(1), *name) != LUA_TNIL) {
            lua_pushlightuserdata(L, (void *)(name + 1));
            lua_replace(L, lua_upvalueindex(2));
            return 2;
        }
        lua_pop(L, 2);
    }
    return 0;
}

int push_pairs(lua_State *L, const char *const *names)
{
    lua_pushvalue(L, 1);
    lua_pushlightuserdata(L, (void *)names);
    lua_pushcclosure(L, next_pair, 2);
    return 1;
}

int describe_pairs(lua_State *L)
{
    host_require(L, "perf.runtime.describe");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}
