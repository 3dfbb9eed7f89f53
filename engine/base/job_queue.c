#include "base/job_queue.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

struct job_queue {
    void (*run)(void *job, void *context);
    void *context;
    unsigned most_waiting;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t changed;
    GQueue waiting;
    bool is_closed;
};

struct job_queue *job_queue_new(void (*run)(void *job, void *context), void *context,
                                unsigned most_waiting)
{
    struct job_queue *queue = g_new(struct job_queue, 1);

    *queue = (struct job_queue){.run = run, .context = context, .most_waiting = most_waiting};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    return queue;
}

/* NULL when no more will come. */
static void *take_job(struct job_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->waiting.length && !queue->is_closed)
        pthread_cond_wait(&queue->changed, &queue->lock);

    void *job = g_queue_pop_head(&queue->waiting);

    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

static void *do_jobs(void *data)
{
    struct job_queue *queue = data;

    for (void *job; (job = take_job(queue));)
        queue->run(job, queue->context);
    return NULL;
}

static bool start_thread(struct job_queue *queue)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    queue->has_thread = pthread_create(&queue->thread, NULL, do_jobs, queue) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return queue->has_thread;
}

void job_queue_add(struct job_queue *queue, void *job)
{
    if (!queue->has_thread && !start_thread(queue)) {
        queue->run(job, queue->context);
        return;
    }
    pthread_mutex_lock(&queue->lock);
    while (queue->most_waiting && queue->waiting.length == queue->most_waiting)
        pthread_cond_wait(&queue->changed, &queue->lock);
    g_queue_push_tail(&queue->waiting, job);
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void job_queue_finish(struct job_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_thread)
        pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    g_free(queue);
}

void job_queue_abandon(struct job_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    g_queue_clear_full(&queue->waiting, g_free);
    pthread_mutex_unlock(&queue->lock);
    job_queue_finish(queue);
}
