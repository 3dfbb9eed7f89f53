/* The alarm and its clock, in seconds. */
#include "bind/list.h"
#include "host/alarm.h"

static int set_alarm(lua_State *L)
{
    lua_Number due = luaL_checknumber(L, 1);

    luaL_checktype(L, 2, LUA_TFUNCTION);
    alarm_set(L, (int64_t)(MIN(due, INT32_MAX) * G_USEC_PER_SEC) + 1, 2);
    return 0;
}

static int now(lua_State *L)
{
    lua_pushnumber(L, (lua_Number)g_get_monotonic_time() / G_USEC_PER_SEC);
    return 1;
}

void bind_timers(lua_State *L)
{
    static const luaL_Reg functions[] = {{"set_alarm", set_alarm}, {"now", now}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
