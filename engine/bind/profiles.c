/* perf.core.profiles: what adds samples up, and what writes the sums out. */
#include "bind/stacks.h"

void bind_profiles(lua_State *L)
{
    open_tallies(L);
    open_call_trees(L);
}
