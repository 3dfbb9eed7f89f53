/* The shim's file, for lua/perf/record/python.lua. */
#include "bind/list.h"

#include "python/shim_file.h"

static int for_loader(lua_State *L)
{
    size_t size;
    const char *original = luaL_checkstring(L, 1), *bytes = luaL_checklstring(L, 2, &size);
    g_autoptr(GError) error = NULL;
    g_autofree char *path = shim_file_for_loader(original, bytes, size, &error);

    lua_pushstring(L, path);
    lua_pushstring(L, error ? error->message : NULL);
    return 2;
}

void bind_shim(lua_State *L)
{
    lua_pushcfunction(L, for_loader);
    lua_setfield(L, -2, "for_loader");
}
