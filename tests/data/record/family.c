/*
 * Programs whose truth is known by construction, or counted by the kernel.
 *
 * family calls N    on one CPU, four grandchildren and then four threads make N, 2N, 3N and 4N
 * calls of probed() between sleeps, so the kernel keeps switching from one to another family ticks
 * N    a thread of a child is woken N times by a timer, and changes its CPU each time; it prints
 * its tid, its migrations and its nanoseconds in the run queue
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIBLINGS = 4
};

static cpu_set_t allowed;

__attribute__((noinline)) long probed(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

/* Goes to the nth allowed CPU, counting in a circle. */
static void move_to(long nth)
{
    cpu_set_t one;
    int cpu = -1;

    for (nth %= CPU_COUNT(&allowed); nth >= 0; nth -= CPU_ISSET(cpu, &allowed))
        cpu++;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof(one), &one);
}

static void *call(void *count)
{
    for (long i = 0; i < *(long *)count; i = probed(i))
        i % 2 ? sched_yield() : usleep(100);
    return NULL;
}

static void call_in_many(long count)
{
    pthread_t threads[SIBLINGS];
    long counts[SIBLINGS];

    move_to(0);
    for (int i = 0; i < SIBLINGS; i++) {
        counts[i] = (i + 1) * count;
        if (!fork())
            exit(call(&counts[i]) != NULL);
    }
    while (wait(NULL) > 0)
        ;
    for (int i = 0; i < SIBLINGS; i++)
        pthread_create(&threads[i], NULL, call, &counts[i]);
    for (int i = 0; i < SIBLINGS; i++)
        pthread_join(threads[i], NULL);
}

static long number_after(const char *path, const char *label)
{
    char text[8192] = "";
    FILE *file = fopen(path, "r");

    if (file) {
        text[fread(text, 1, sizeof(text) - 1, file)] = 0;
        fclose(file);
    }

    const char *found = strstr(text, label);

    return found ? atol(found + strcspn(found, "0123456789")) : -1;
}

static void *tick(void *count)
{
    pthread_setname_np(pthread_self(), "ticker");
    for (long i = 0; i < *(long *)count; i++) {
        move_to(i);
        usleep(1000);
    }
    printf("%d %ld %ld\n", gettid(), number_after("/proc/thread-self/sched", "nr_migrations"),
           number_after("/proc/thread-self/schedstat", " "));
    return NULL;
}

int main(int count, char **words)
{
    pthread_t thread;
    long amount = count == 3 ? atol(words[2]) : 0;

    sched_getaffinity(0, sizeof(allowed), &allowed);
    if (!amount || fork())
        return wait(NULL) < 0;
    if (!strcmp(words[1], "calls"))
        call_in_many(amount);
    else if (!pthread_create(&thread, NULL, tick, &amount))
        pthread_join(thread, NULL);
    return 0;
}
