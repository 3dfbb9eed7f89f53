/*
 * workload spin MS      two threads and a child process each use so much CPU time
 * workload work N       does N million steps, and prints how many nanoseconds that took
 * workload calls N      calls probed(i) and getppid() N times, and prints the same
 * workload linger N     makes those calls, prints its pid, and sleeps
 * workload late N       once there is a file "go", starts a thread that makes them when perf.data
 * is there too workload idle N       starts N idle threads, prints its pid, and sleeps workload
 * busy N       the same, with one more thread that spins
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long spin_ms = 100000;

static long long now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

__attribute__((noinline)) long probed(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

__attribute__((noinline)) void work(long millions)
{
    for (volatile long i = 0; i < millions * 1000000; i++)
        ;
}

__attribute__((noinline)) void *spin(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (long long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + spin_ms * 1000000LL;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        work(1);
    return NULL;
}

static void spin_in_three(long ms)
{
    pthread_t thread;

    spin_ms = ms;
    if (!fork())
        exit(spin("child") != NULL);
    pthread_create(&thread, NULL, spin, "thread");
    spin("first");
    pthread_join(thread, NULL);
    wait(NULL);
}

static void make_calls(long count)
{
    for (long i = 0; i < count; i = probed(i))
        getppid();
}

static void await_file(const char *path)
{
    for (int tries = 0; access(path, F_OK) && tries < 10000; tries++)
        usleep(10000);
}

static void *call_while_recorded(void *count)
{
    fclose(fopen("started", "w"));
    await_file("perf.data");
    make_calls(*(long *)count);
    return NULL;
}

static void start_late(long count)
{
    pthread_t thread;

    await_file("go");
    pthread_create(&thread, NULL, call_while_recorded, &count);
    pthread_join(thread, NULL);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void start_threads(long count, int one_is_busy)
{
    pthread_t thread;
    pthread_attr_t small;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (long i = 0; i < count; i++)
        if (pthread_create(&thread, &small, idle, NULL))
            exit(1);
    if (one_is_busy && !pthread_create(&thread, NULL, spin, "busy"))
        pthread_setname_np(thread, "busy");
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;

    const char *mode = words[1];
    long amount = atol(words[2]);
    long long start = now_ns(CLOCK_MONOTONIC);

    if (strstr("spin", mode))
        spin_in_three(amount);
    if (strstr("work", mode))
        work(amount);
    if (strstr("calls linger", mode))
        make_calls(amount);
    if (strstr("late", mode))
        start_late(amount);
    if (strstr("idle busy", mode))
        start_threads(amount, *mode == 'b');
    if (strstr("work calls", mode))
        printf("%lld\n", now_ns(CLOCK_MONOTONIC) - start);
    if (strstr("linger idle busy", mode)) {
        printf("%d\n", getpid());
        fclose(stdout);
        sleep(100);
    }
    return 0;
}
