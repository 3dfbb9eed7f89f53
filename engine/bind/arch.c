/* What Lua needs to know of a processor. */
#include "arch/architecture.h"
#include "bind/bindings.h"

static void set_list(lua_State *L, const char *key, const char *const *words, int first_index)
{
    lua_newtable(L);
    for (int i = 0; words[i]; i++) {
        lua_pushstring(L, words[i]);
        lua_rawseti(L, -2, first_index + i);
    }
    lua_setfield(L, -2, key);
}

static int find(lua_State *L)
{
    const struct architecture *architecture = lua_isinteger(L, 1)
                                                  ? architecture_of(lua_tointeger(L, 1))
                                                  : architecture_named(luaL_checkstring(L, 1));
    const struct probe_operands *probes = architecture->probes;

    lua_newtable(L);
    host_set_integer(L, "machine", architecture->machine);
    host_set_boolean(L, "can_unwind", architecture->calls);
    host_set_string(L, "name_32", architecture->name_32);
    host_set_string(L, "seccomp_name", architecture->seccomp_name);
    host_set_boolean(L, "has_common_errnos",
                     architecture->machine && !architecture->has_own_errnos);
    if (architecture->glibc_mutex_size)
        host_set_integer(L, "glibc_mutex_size", architecture->glibc_mutex_size);
    if (architecture->user_registers)
        host_set_integer(L, "user_registers", architecture->user_registers);
    if (probes) {
        set_list(L, "registers", probes->registers, 0);
        set_list(L, "arguments", probes->arguments, 1);
        host_set_string(L, "result", probes->result);
    }
    return 1;
}

void bind_arch(lua_State *L)
{
    static const luaL_Reg functions[] = {{"find", find}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
}
