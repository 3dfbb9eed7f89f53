/*
 * Preloaded, this makes perf_event_open() behave as on another machine. REFUSE lists, separated by
 * spaces, conditions that each end in =ERRNO; a call that meets one fails. Each call is logged to
 * the file CALLS as "caller tid cpu type config errno". With PRETEND set, hardware events succeed:
 * a dummy is opened in their place. Before the Nth call on the target, the shell command in
 * BEFORE_CALL_N is run.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int listed(const char *condition, int met)
{
    const char *list = getenv("REFUSE");
    const char *found = met && list ? strstr(list, condition) : NULL;

    return found ? atoi(found + strlen(condition)) : 0;
}

static int refusal(const struct perf_event_attr *attr, int tid)
{
    char thread[32], picky[32];

    snprintf(thread, sizeof(thread), "thread-%d=", tid);
    snprintf(picky, sizeof(picky), "picky-%d=", tid);

    const struct {
        const char *name;
        int met;
    } conditions[] = {
        {"all=", 1},
        {"target=", tid != 0},
        {thread, 1},
        {picky, attr->build_id},
        {"lost=", (attr->read_format & 16) != 0},
        {"build_id=", attr->build_id},
        {"ksymbol=", attr->ksymbol},
        {"switch=", attr->context_switch},
        {"kernel=", !attr->exclude_kernel},
        {"hardware=", attr->type == PERF_TYPE_HARDWARE},
        {"tracepoint=", attr->type == PERF_TYPE_TRACEPOINT},
        {"inherited-read=", attr->inherit && attr->sample_type & PERF_SAMPLE_READ},
        {"whole-cpu=", tid == -1},
        {"precise=", attr->precise_ip > 1},
    };
    int error = 0;

    for (size_t i = 0; i < sizeof(conditions) / sizeof(*conditions) && !error; i++)
        error = listed(conditions[i].name, conditions[i].met);
    return error;
}

static void log_call(const struct perf_event_attr *attr, int tid, int cpu, int error)
{
    const char *path = getenv("CALLS");
    int log = path ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;

    if (log >= 0) {
        dprintf(log, "%d %d %d %u %llu %d\n", gettid(), tid, cpu, attr->type, attr->config, error);
        close(log);
    }
}

static void pretend(struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->sample_type &= ~PERF_SAMPLE_BRANCH_STACK;
}

static void run_hook(void)
{
    static _Atomic int calls;
    char name[32];

    snprintf(name, sizeof(name), "BEFORE_CALL_%d", ++calls);

    const char *command = getenv(name);

    if (command && system(command)) /* NOLINT(cert-env33-c) */
        abort();
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long word[6];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        word[i] = va_arg(list, long);
    va_end(list);

    int error = listed("pidfd=", number == SYS_pidfd_open);

    if (number == SYS_perf_event_open) {
        if ((int)word[1])
            run_hook();
        error = refusal((void *)word[0], word[1]);
        log_call((void *)word[0], word[1], word[2], error);
        if (getenv("PRETEND"))
            pretend((void *)word[0]);
    }
    if (!error)
        return real(number, word[0], word[1], word[2], word[3], word[4], word[5]);
    errno = error;
    return -1;
}
