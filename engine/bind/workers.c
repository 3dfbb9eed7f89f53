#include "host/workers.h"

#include "bind/list.h"

#define WORKERS "perf.workers"

static struct workers *check_workers(lua_State *L)
{
    struct workers *workers = luaL_checkudata(L, 1, WORKERS);
    luaL_argcheck(L, !workers->closing, 1, "the workers have been closed");
    return workers;
}

static int wait_a_moment(lua_State *L)
{
    struct workers *workers = check_workers(L);
    lua_Integer progress = 0;

    lua_pushboolean(L, workers_wait(L, workers));
    for (size_t i = 0; i < workers->job_count; i++)
        progress += workers->jobs[i].progress;
    lua_pushinteger(L, progress);
    return 2;
}

static int result(lua_State *L)
{
    struct workers *workers = check_workers(L);
    lua_Unsigned index = luaL_checkinteger(L, 2) - 1u;
    luaL_argcheck(L, workers->exit_count == workers->thread_count, 1, "they are still at work");
    luaL_argcheck(L, index < workers->job_count, 2, "no such job");
    lua_pushboolean(L, workers->jobs[index].succeeded);
    lua_pushstring(L, workers->jobs[index].reply);
    return 2;
}

static int close_workers(lua_State *L)
{
    workers_close(luaL_checkudata(L, 1, WORKERS));
    return 0;
}

static int new_workers(lua_State *L)
{
    const char *module = luaL_checkstring(L, 1), *common = luaL_checkstring(L, 2);
    size_t job_count = luaL_len(L, 3), most_threads = luaL_checkinteger(L, 4);
    struct workers *workers = host_new_object(L, sizeof *workers, 0, WORKERS);

    workers->module = g_strdup(module);
    workers->common = g_strdup(common);
    workers->jobs = g_new0(struct job, job_count);
    for (; workers->job_count < job_count; lua_pop(L, 1)) {
        lua_geti(L, 3, workers->job_count + 1);
        workers->jobs[workers->job_count++].request = g_strdup(lua_tostring(L, -1));
    }
    workers_start(L, workers, most_threads);
    return 1;
}

void bind_workers(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"wait", wait_a_moment},
        {"result", result},
        {"__close", close_workers},
        {"__gc", close_workers},
        {0},
    };

    host_register_methods(L, WORKERS, methods);
    lua_pushcfunction(L, new_workers);
    lua_setfield(L, -2, "new");
}
