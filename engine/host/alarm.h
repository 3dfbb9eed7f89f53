/*
 * The thread behind perf.every. A state has one alarm; lua/perf/runtime/timers.lua keeps the list
 * of timers, and sets the alarm for the earliest.
 */
#pragma once

#include <lua.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct alarm {
    bool has_thread;
    pthread_t thread;
    lua_State *coroutine;
    int64_t due_us; /* on the monotonic clock; 0 when it is not set */
};

/* `callback` is the stack index of the function to call. The first that was given stays. */
void alarm_set(lua_State *L, int64_t due_us, int callback);
