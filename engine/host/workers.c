/*
 * Threads that run jobs written in Lua. A job is a string, which is given to the function that a
 * module returns. Each job has a new Lua state, so none can be affected by those before it.
 */
#include <pthread.h>
#include <semaphore.h>

#include "base/interrupt.h"
#include "bind/bindings.h"

#define WORKERS "perf.workers"

struct job {
    char *request;
    char *reply; /* NULL if it was never started */
    bool succeeded;
    _Atomic lua_Integer progress;
};

struct workers {
    char *module, *common;
    struct job *jobs;
    size_t job_count;
    atomic_size_t next_job;
    atomic_bool closing;
    pthread_t *threads;
    size_t thread_count;
    sem_t exits; /* posted by each thread as it ends */
    size_t exit_count;
};

static int set_progress(lua_State *L)
{
    struct job *job = lua_touserdata(L, lua_upvalueindex(1));
    job->progress = luaL_checkinteger(L, 1);
    return 0;
}

/* require(module)(common, request, set_progress) */
static int call_module(lua_State *L)
{
    const struct workers *workers = lua_touserdata(L, 1);
    struct job *job = lua_touserdata(L, 2);
    host_require(L, workers->module);
    lua_pushstring(L, workers->common);
    lua_pushstring(L, job->request);
    lua_pushlightuserdata(L, job);
    lua_pushcclosure(L, set_progress, 1);
    lua_call(L, 3, 1);
    return 1;
}

static void run_job(struct workers *workers, struct job *job)
{
    lua_State *L = host_new_state();
    lua_pushcfunction(L, call_module);
    lua_pushlightuserdata(L, workers);
    lua_pushlightuserdata(L, job);
    job->succeeded = lua_pcall(L, 2, 1, 0) == LUA_OK;
    job->reply = g_strdup(lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "it failed");
    lua_close(L);
}

static void *work(void *data)
{
    struct workers *workers = data;
    size_t next;
    while (!interrupted() && !workers->closing && (next = workers->next_job++) < workers->job_count)
        run_job(workers, &workers->jobs[next]);
    sem_post(&workers->exits);
    return NULL;
}

static struct workers *check_workers(lua_State *L)
{
    struct workers *workers = luaL_checkudata(L, 1, WORKERS);
    luaL_argcheck(L, !workers->closing, 1, "the workers have been closed");
    return workers;
}

/* workers:wait() says, within a moment, whether all have ended; and the sum of their progress. */
static int workers_wait(lua_State *L)
{
    struct workers *workers = check_workers(L);
    gint64 until = g_get_real_time() + INTERRUPT_POLL_MS * 1000;
    struct timespec deadline = {until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000};
    host_unlock(host_of(L));
    while (workers->exit_count < workers->thread_count &&
           sem_timedwait(&workers->exits, &deadline) == 0)
        workers->exit_count++;
    host_lock(host_of(L));

    lua_Integer progress = 0;
    for (size_t i = 0; i < workers->job_count; i++)
        progress += workers->jobs[i].progress;
    lua_pushboolean(L, workers->exit_count == workers->thread_count);
    lua_pushinteger(L, progress);
    return 2;
}

/* workers:result(n) is as pcall's; but false, nil if Ctrl-C came before that job's turn. */
static int workers_result(lua_State *L)
{
    struct workers *workers = check_workers(L);
    lua_Unsigned index = luaL_checkinteger(L, 2) - 1u;
    luaL_argcheck(L, workers->exit_count == workers->thread_count, 1, "they are still at work");
    luaL_argcheck(L, index < workers->job_count, 2, "no such job");
    lua_pushboolean(L, workers->jobs[index].succeeded);
    lua_pushstring(L, workers->jobs[index].reply);
    return 2;
}

static int workers_close(lua_State *L)
{
    struct workers *workers = luaL_checkudata(L, 1, WORKERS);
    if (atomic_exchange(&workers->closing, true))
        return 0;
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    for (size_t i = 0; i < workers->job_count; i++) {
        g_free(workers->jobs[i].request);
        g_free(workers->jobs[i].reply);
    }
    sem_destroy(&workers->exits);
    g_free(workers->threads);
    g_free(workers->jobs);
    g_free(workers->common);
    g_free(workers->module);
    return 0;
}

/* core.workers.new(module, common, requests, most_threads) starts the jobs in order. */
static int workers_new(lua_State *L)
{
    const char *module = luaL_checkstring(L, 1), *common = luaL_checkstring(L, 2);
    size_t job_count = luaL_len(L, 3), most_threads = luaL_checkinteger(L, 4);
    struct workers *workers = host_new_object(L, sizeof *workers, 0, WORKERS);
    sem_init(&workers->exits, false, 0);
    workers->module = g_strdup(module);
    workers->common = g_strdup(common);
    workers->jobs = g_new0(struct job, job_count);
    workers->threads = g_new(pthread_t, job_count);
    for (; workers->job_count < job_count; lua_pop(L, 1)) {
        lua_geti(L, 3, workers->job_count + 1);
        workers->jobs[workers->job_count++].request = g_strdup(lua_tostring(L, -1));
    }
    for (; workers->thread_count < MIN(most_threads, job_count); workers->thread_count++) {
        int error = pthread_create(&workers->threads[workers->thread_count], NULL, work, workers);
        if (error)
            return luaL_error(L, "cannot start a thread: %s", g_strerror(error));
    }
    return 1;
}

void bind_workers(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"wait", workers_wait},
        {"result", workers_result},
        {"__close", workers_close},
        {"__gc", workers_close},
        {0},
    };

    host_register_methods(L, WORKERS, methods);
    lua_pushcfunction(L, workers_new);
    lua_setfield(L, -2, "new");
}
