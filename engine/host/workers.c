#include "host/workers.h"

#include "base/interrupt.h"
#include "host/state.h"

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
    lua_State *L = host_open_state(workers->open_core);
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

void workers_start(lua_State *L, struct workers *workers, size_t most_threads)
{
    size_t count = MIN(most_threads, workers->job_count);

    sem_init(&workers->exits, false, 0);
    workers->open_core = host_of(L)->open_core;
    workers->threads = g_new(pthread_t, count);
    for (; workers->thread_count < count; workers->thread_count++) {
        int error = pthread_create(&workers->threads[workers->thread_count], NULL, work, workers);
        if (error)
            luaL_error(L, "cannot start a thread: %s", g_strerror(error));
    }
}

bool workers_wait(lua_State *L, struct workers *workers)
{
    gint64 until = g_get_real_time() + INTERRUPT_POLL_MS * 1000;
    struct timespec deadline = {until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000};
    host_unlock(host_of(L));
    while (workers->exit_count < workers->thread_count &&
           sem_timedwait(&workers->exits, &deadline) == 0)
        workers->exit_count++;
    host_lock(host_of(L));
    return workers->exit_count == workers->thread_count;
}

void workers_close(struct workers *workers)
{
    if (atomic_exchange(&workers->closing, true))
        return;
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
}
