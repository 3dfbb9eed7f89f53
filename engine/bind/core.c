#include "bind/core.h"

#include "bind/list.h"
#include "config.h"

int open_core(lua_State *L)
{
    host_attach(L, open_core);
    lua_newtable(L);
    host_set_string(L, "version", PACKAGE_VERSION);
    open_bindings(L);
    return 1;
}

lua_State *core_new_state(void)
{
    return host_open_state(open_core);
}
