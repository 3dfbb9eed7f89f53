/* The names of system calls and of errors. lua/perf/syscalls.lua is the interface. */
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>

#include "bind/bindings.h"

/* syscall_name(libseccomp's name for an architecture, number): a string, or nil. */
static int syscall_name(lua_State *L)
{
    uint32_t arch = seccomp_arch_resolve_name(luaL_checkstring(L, 1));
    lua_Integer number = luaL_checkinteger(L, 2);
    char copy[64], *name = NULL;

    /* Architecture 0 would mean this machine's, and negative numbers are libseccomp's own. */
    if (arch && number >= 0 && number <= INT_MAX)
        name = seccomp_syscall_resolve_num_arch(arch, number);
    if (!name)
        return 0;
    g_strlcpy(copy, name, sizeof(copy));
    free(name);
    lua_pushstring(L, copy);
    return 1;
}

/* errno_name(number): a string, or nil. */
static int errno_name(lua_State *L)
{
    lua_Integer number = luaL_checkinteger(L, 1);

    lua_pushstring(L, number > 0 && number <= INT_MAX ? strerrorname_np(number) : NULL);
    return 1;
}

/* is_32_bit(e): of the event's process. */
static int is_32_bit(lua_State *L)
{
    lua_pushboolean(L, check_event(L, 1, NULL)->task->is_32_bit);
    return 1;
}

void bind_syscalls(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"name", syscall_name},
        {"errno_name", errno_name},
        {"is_32_bit", is_32_bit},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
}
