/* The command that the recorder runs. */
#include <sys/wait.h>

#include "bind/bindings.h"
#include "record/child.h"

#define CHILD "perf.child"

/* Ours, with the variables of the table at an index. This raises nothing. */
static char **environment_with(lua_State *L, int index)
{
    char **environment = g_get_environ();

    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        if (lua_type(L, -2) == LUA_TSTRING && lua_type(L, -1) == LUA_TSTRING)
            environment =
                g_environ_setenv(environment, lua_tostring(L, -2), lua_tostring(L, -1), true);
    return environment;
}

/* core.command.spawn_held(words, variables, keep_off_stdout) -> child, pid */
static int spawn_held(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);

    int count = lua_rawlen(L, 1);
    bool keep_off_stdout = lua_toboolean(L, 3);
    const char **words = lua_newuserdatauv(L, (count + 1) * sizeof(*words), 0);
    struct child *child = lua_newuserdatauv(L, sizeof(*child), 0);
    GError *error = NULL;

    luaL_argcheck(L, count > 0, 1, "there is no command");
    for (int i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 1, i + 1) == LUA_TSTRING, 1, "words are strings");
        words[i] = lua_tostring(L, -1); /* the table keeps it */
        lua_pop(L, 1);
    }
    words[count] = NULL;

    char **environment = environment_with(L, 2);
    bool spawned = child_spawn(child, (char *const *)words, environment, keep_off_stdout, &error);

    g_strfreev(environment);
    if (!spawned)
        return host_raise(L, error);
    luaL_setmetatable(L, CHILD);
    lua_pushinteger(L, child->pid);
    return 2;
}

static int release_child(lua_State *L)
{
    GError *error = NULL;

    return child_release(luaL_checkudata(L, 1, CHILD), &error) ? 0 : host_raise(L, error);
}

static int wait_for_child(lua_State *L)
{
    int status;

    if (!child_wait(luaL_checkudata(L, 1, CHILD), luaL_checkinteger(L, 2), &status))
        return 0;
    lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    lua_pushstring(L, WIFEXITED(status) ? NULL : g_strsignal(WTERMSIG(status)));
    return 2;
}

static int terminate_child(lua_State *L)
{
    child_terminate(luaL_checkudata(L, 1, CHILD));
    return 0;
}

static int dismiss_child(lua_State *L)
{
    child_dismiss(luaL_checkudata(L, 1, CHILD));
    return 0;
}

static const luaL_Reg child_methods[] = {
    {"release", release_child}, {"wait", wait_for_child}, {"terminate", terminate_child},
    {"dismiss", dismiss_child}, {"__gc", dismiss_child},  {NULL, NULL},
};

void bind_command(lua_State *L)
{
    host_register_methods(L, CHILD, child_methods);
    lua_pushcfunction(L, spawn_held);
    lua_setfield(L, -2, "spawn_held");
}
