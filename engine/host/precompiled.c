#include "host/precompiled.h"

#include <glib.h>
#include <lauxlib.h>
#include <string.h>
#include <sys/types.h>

#define FOLDER lua_upvalueindex(1)
#define PACKAGE lua_upvalueindex(2)

enum {
    LARGEST_FILE = 256 << 10, /* a module that is larger is compiled each time */
    AFTER_PRELOAD = 2,        /* its place among the searchers */
};

/* In as few system calls as there can be: a run loads fifty modules. -1 if it cannot be opened. */
static ssize_t read_file(const char *path, char *buffer)
{
    FILE *file = fopen64(path, "rbe"); /* as Lua does: see standalone.c */
    char spare[BUFSIZ];

    if (!file)
        return -1;
    setvbuf(file, spare, _IOFBF, sizeof(spare)); /* or stdio would ask the file for a size */

    size_t size = fread(buffer, 1, LARGEST_FILE, file);

    fclose(file);
    return (ssize_t)size;
}

/* Reads the file that Lua's own searcher would find, and pushes its path. */
static ssize_t read_source(lua_State *L, const char *module, char *buffer)
{
    const char *name = luaL_gsub(L, module, ".", LUA_DIRSEP);

    lua_getfield(L, PACKAGE, "path");
    for (const char *rest = lua_tostring(L, -1); rest && *rest; lua_pop(L, 2)) {
        size_t length = strcspn(rest, ";");
        const char *path = luaL_gsub(L, lua_pushlstring(L, rest, length), "?", name);
        ssize_t size = read_file(path, buffer);

        if (size >= 0)
            return size;
        rest += length + (rest[length] == ';');
    }
    return -1;
}

static int search(lua_State *L)
{
    const char *module = luaL_checkstring(L, 1);
    const char *path = lua_pushfstring(L, "%s/%s", lua_tostring(L, FOLDER), module);
    g_autofree char *source = g_malloc(LARGEST_FILE), *precompiled = g_malloc(LARGEST_FILE);
    ssize_t source_size = read_source(L, module, source);
    ssize_t size = source_size > 0 ? read_file(path, precompiled) : -1;

    if (size <= source_size || size == LARGEST_FILE ||
        memcmp(precompiled, source, source_size) != 0 ||
        luaL_loadbufferx(L, precompiled + source_size, size - source_size, module, "b"))
        return 0;
    lua_insert(L, -2);
    return 2;
}

void precompiled_install(lua_State *L, const char *folder)
{
    int top = lua_gettop(L);

    lua_getglobal(L, "table");
    lua_getfield(L, -1, "insert");
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    lua_pushinteger(L, AFTER_PRELOAD);
    lua_pushstring(L, folder);
    lua_rotate(L, -4, -1);
    lua_pushcclosure(L, search, 2);
    lua_call(L, 3, 0);
    lua_settop(L, top);
}
