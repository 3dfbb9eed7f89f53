/*
 * Threads that run jobs written in Lua. A job is a string, which is given to the function that a
 * module returns. Each job has a new Lua state, so none can be affected by those before it.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "host/host.h"

struct job {
    char *request;
    char *reply; /* NULL if it was never started */
    bool succeeded;
    _Atomic lua_Integer progress;
};

struct workers {
    char *module, *common; /* these and the jobs are freed with the workers */
    struct job *jobs;
    size_t job_count;

    /* The rest is set by workers_start(). */
    lua_CFunction open_core;
    atomic_size_t next_job;
    atomic_bool closing;
    pthread_t *threads;
    size_t thread_count;
    sem_t exits; /* posted by each thread as it ends */
    size_t exit_count;
};

/* Starts the jobs in order. Raises an error if a thread cannot be made. */
void workers_start(lua_State *L, struct workers *workers, size_t most_threads);

/* Waits for a moment, with the state's lock released. True once all have ended. */
bool workers_wait(lua_State *L, struct workers *workers);

/* Waits for the jobs that have begun. May be called again. */
void workers_close(struct workers *workers);
