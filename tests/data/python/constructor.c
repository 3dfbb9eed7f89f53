/* A library whose constructor waits for a thread that makes what looks like a GIL's variables. */
#include <pthread.h>

static struct {
    pthread_cond_t first;
    pthread_mutex_t mutex;
    pthread_cond_t second;
} queue;

static void *make_queue(void *unused)
{
    pthread_cond_init(&queue.first, NULL);
    pthread_cond_init(&queue.second, NULL);
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, make_queue, NULL);
    pthread_join(thread, NULL);
}
