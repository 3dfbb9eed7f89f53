#include "host/alarm.h"

#include "base/deadline.h"
#include "host/state.h"

/* False once the state is closing. */
static bool wait_until_due(struct host *host)
{
    struct lock *lock = &host->lock;

    pthread_mutex_lock(&lock->mutex);
    while (!lock->is_closed && (!host->alarm.due_us || g_get_monotonic_time() < host->alarm.due_us))
        if (host->alarm.due_us)
            cond_wait_until(&lock->changed, &lock->mutex, host->alarm.due_us);
        else
            pthread_cond_wait(&lock->changed, &lock->mutex);
    host->alarm.due_us = 0;
    pthread_mutex_unlock(&lock->mutex);
    return lock_acquire(lock);
}

static void *ring_alarms(void *data)
{
    struct host *host = data;

    while (wait_until_due(host)) {
        lua_State *L = host->alarm.coroutine;

        /* The function deals with the errors of scripts itself. */
        lua_pushvalue(L, 1);
        lua_pcall(L, 0, 0, 0);
        lua_settop(L, 1);
        lock_release(&host->lock);
    }
    return NULL;
}

static void start_thread(lua_State *L, struct host *host, int callback)
{
    host->alarm.coroutine = lua_newthread(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &host->alarm);
    lua_pushvalue(L, callback);
    lua_xmove(L, host->alarm.coroutine, 1);

    int failure = pthread_create(&host->alarm.thread, NULL, ring_alarms, host);

    if (failure)
        luaL_error(L, "cannot start the timer thread: %s", g_strerror(failure));
    host->alarm.has_thread = true;
}

void alarm_set(lua_State *L, int64_t due_us, int callback)
{
    struct host *host = host_of(L);

    if (!host->alarm.has_thread)
        start_thread(L, host, callback);
    pthread_mutex_lock(&host->lock.mutex);
    host->alarm.due_us = due_us;
    pthread_cond_broadcast(&host->lock.changed);
    pthread_mutex_unlock(&host->lock.mutex);
}
