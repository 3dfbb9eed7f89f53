/* extremes processes|threads|maps COUNT: far more of one thing than a program usually has. */
#define _GNU_SOURCE
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t all_started;

/* Alone in its section, so that it also runs where that page is mapped again. */
__attribute__((noinline, section("mapped"), aligned(256))) static void work(long steps)
{
    for (volatile long i = 0; i < steps; i++)
        ;
}

static int processes(long count, char *self)
{
    for (pid_t child; count--; wait(NULL))
        if (posix_spawn(&child, self, NULL, NULL, (char *[]){self, NULL}, NULL))
            return 1;
    return 0;
}

static void *thread(void *number)
{
    char name[16];

    snprintf(name, sizeof(name), "worker-%d", (int)(long)number);
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&all_started);
    work(300000);
    return NULL;
}

static int threads(long count)
{
    pthread_t id;
    pthread_attr_t small;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_barrier_init(&all_started, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&id, &small, thread, (void *)i))
            return 1;
    pthread_exit(NULL);
}

/* Maps work() again and again, and after each map runs some earlier copy. */
static int maps(long count, char *self)
{
    extern const char __ehdr_start[];
    long offset = (const char *)work - __ehdr_start, within = offset % getpagesize();
    char **copies = malloc(count * sizeof(*copies));
    int fd = fileno(fopen(self, "r"));

    for (long i = 0; i < count; i++) {
        copies[i] = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, offset - within);
        if (copies[i] == MAP_FAILED)
            return 1;
        ((void (*)(long))(copies[random() % (i + 1)] + within))(50000);
    }
    return 0;
}

int main(int count, char **words)
{
    if (count < 3)
        return 0;
    if (!strcmp(words[1], "processes"))
        return processes(atol(words[2]), words[0]);
    return strcmp(words[1], "threads") ? maps(atol(words[2]), words[0]) : threads(atol(words[2]));
}
