/* perf.so, the engine as a module of the stock lua5.4, which finds perf.core by this name. */
#include "bind/core.h"

__attribute__((visibility("default"))) int luaopen_perf_core(lua_State *L)
{
    return open_core(L);
}
