/* The helpers of host.h that make Lua values and errors. */
#include <fcntl.h>

#include "host/host.h"

void host_require(lua_State *L, const char *module)
{
    lua_getglobal(L, "require");
    lua_pushstring(L, module);
    lua_call(L, 1, 1);
}

/* Raises the message on top of the stack as a failure. */
static int raise_failure(lua_State *L)
{
    host_require(L, "perf.runtime.failure");
    lua_getfield(L, -1, "raise");
    lua_pushvalue(L, -3);
    lua_call(L, 1, 0);
    return 0;
}

int host_raise(lua_State *L, GError *error)
{
    lua_pushstring(L, error->message);
    g_error_free(error);
    return raise_failure(L);
}

int host_fail_to_write(lua_State *L, const char *reason)
{
    lua_pushfstring(L, "cannot write the output: %s", reason);
    return raise_failure(L);
}

void host_push_strings(lua_State *L, const char *const *strings, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, strings[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static void free_text(void *text)
{
    g_string_free(text, true);
}

GString *host_scratch_text(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_text);

    if (!g_private_get(&key))
        g_private_set(&key, g_string_new(NULL));
    return g_string_truncate(g_private_get(&key), 0);
}

void host_push_weak_table(lua_State *L)
{
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    host_set_string(L, "__mode", "v");
    lua_setmetatable(L, -2);
}

void host_append(lua_State *L)
{
    lua_rawseti(L, -2, lua_rawlen(L, -2) + 1);
}

FILE *host_check_file(lua_State *L, int index)
{
    luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);

    luaL_argcheck(L, stream->closef, index, "the file is closed");
    return stream->f;
}

int host_duplicate_file(lua_State *L, int index)
{
    int fd = fcntl(fileno(host_check_file(L, index)), F_DUPFD_CLOEXEC, 0);

    luaL_argcheck(L, fd >= 0, index, "the file cannot be used");
    return fd;
}

void host_register_methods(lua_State *L, const char *type, const luaL_Reg *methods)
{
    luaL_newmetatable(L, type);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}

void *host_new_object(lua_State *L, size_t size, int user_values, const char *type)
{
    void *object = memset(lua_newuserdatauv(L, size, user_values), 0, size);

    if (type)
        luaL_setmetatable(L, type);
    return object;
}

lua_Integer host_get_integer(lua_State *L, int table, const char *key, lua_Integer otherwise)
{
    lua_Integer value =
        lua_getfield(L, table, key) == LUA_TNUMBER ? lua_tointeger(L, -1) : otherwise;

    lua_pop(L, 1);
    return value;
}

bool host_get_boolean(lua_State *L, int table, const char *key)
{
    lua_getfield(L, table, key);

    bool value = lua_toboolean(L, -1);

    lua_pop(L, 1);
    return value;
}

void host_set_integer(lua_State *L, const char *key, lua_Integer value)
{
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void host_set_boolean(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void host_set_string(lua_State *L, const char *key, const char *value)
{
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void host_set_bytes(lua_State *L, const char *key, struct bytes value)
{
    lua_pushlstring(L, (const char *)value.data, value.size);
    lua_setfield(L, -2, key);
}

void host_set_build_id(lua_State *L, const char *key, const struct build_id *id)
{
    g_autofree char *text = id->size ? build_id_text(id) : NULL;

    host_set_string(L, key, text);
}
