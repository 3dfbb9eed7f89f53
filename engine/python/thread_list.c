#include "python/thread_list.h"

#include "base/cursor.h"

enum {
    MAX_THREADS = 1 << 17,
    MAX_INTERPRETERS = 1 << 12,
    FIRST_MADE_UP_TID = 1 << 29, /* far above any of the kernel's */
    THREAD_STATE_ROOM = 512,
};

/*
 * Before 3.11 a thread state has only a pthread_t, and libc keeps the thread's id at one of these
 * offsets from it: glibc on x86-64 and arm64, and then musl on the same and before 1.2.2.
 */
static const unsigned pthread_tid_offsets[] = {0x2d0, 0xd0, 0x30, 0x20, 0x38};

static void thread_free(void *data)
{
    struct python_thread *thread = data;

    footprint_clear(&thread->footprint);
    g_free(thread->name);
    g_free(thread);
}

void thread_list_init(struct thread_list *threads, int pid, struct runtime *runtime,
                      struct events *events)
{
    *threads = (struct thread_list){
        .pid = pid,
        .runtime = runtime,
        .events = events,
        .own_pid = proc_own_tid(pid, pid) ?: pid,
        .all = g_ptr_array_new_with_free_func(thread_free),
        .interpreters = g_array_new(false, false, sizeof(uint64_t)),
    };
    proc_read_comm(pid, pid, threads->comm);
}

void thread_list_clear(struct thread_list *threads)
{
    table_clear(&threads->by_own_tid, NULL);
    g_ptr_array_unref(threads->all);
    g_array_unref(threads->interpreters);
}

/* The id by which we know a living thread of the process; else 0. */
static int32_t find_tid(const struct thread_list *threads, int32_t own_tid)
{
    if (own_tid <= 0)
        return 0;
    if (own_tid == threads->own_pid)
        return threads->pid;
    if (threads->own_pid == threads->pid)
        return proc_has_thread(threads->pid, own_tid) ? own_tid : 0;

    g_autofree char *folder = g_strdup_printf("/proc/%d/task", threads->pid);
    g_autoptr(GArray) tids = proc_list(folder);

    for (size_t i = tids->len; i--;) /* a new thread is likely to be last */
        if (proc_own_tid(threads->pid, g_array_index(tids, int, i)) == own_tid)
            return g_array_index(tids, int, i);
    return 0;
}

/* Ranges are read from the program that runs now, while the open file may still show the last. */
static bool runs_same_program(struct runtime *runtime)
{
    uint64_t word;

    return runtime && memory_read_ranges(&runtime->memory,
                                         &(struct range){runtime->address, sizeof(word)}, 1, &word);
}

void thread_read_comm(const struct thread_list *threads, const struct python_thread *thread,
                      char comm[COMM_SIZE])
{
    bool outlives_exec = thread->contender.tid == threads->pid;
    char now[COMM_SIZE];

    memcpy(now, comm, COMM_SIZE);
    proc_read_comm(threads->pid, thread->contender.tid, now);
    if (!g_str_equal(now, comm) && (!outlives_exec || runs_same_program(threads->runtime)))
        memcpy(comm, now, COMM_SIZE);
}

static struct python_thread *add_thread(struct thread_list *threads, int32_t own_tid, int32_t tid,
                                        uint64_t time)
{
    if (threads->all->len == MAX_THREADS)
        return NULL;

    struct python_thread *thread = g_new0(struct python_thread, 1);

    thread->contender = (struct contender){.tid = tid, .active_at = time};
    thread->own_tid = own_tid;
    memcpy(thread->comm, threads->comm, COMM_SIZE);
    thread_read_comm(threads, thread, thread->comm);
    events_add_comm(threads->events, moment_of(threads, thread, time), thread->comm, false);
    g_ptr_array_add(threads->all, thread);
    table_put(&threads->by_own_tid, own_tid, thread);
    return thread;
}

struct python_thread *thread_by_own_tid(struct thread_list *threads, int32_t own_tid, uint64_t time)
{
    struct python_thread *thread = table_get(&threads->by_own_tid, own_tid);

    if (thread || own_tid <= 0)
        return thread;

    int32_t tid = threads->own_pid == threads->pid ? own_tid : find_tid(threads, own_tid);

    /* Its own id may be that of some other thread here. */
    if (!tid)
        tid = FIRST_MADE_UP_TID + threads->events->made_up_tids++ % FIRST_MADE_UP_TID;
    return add_thread(threads, own_tid, tid, time);
}

static struct python_thread *living_thread(struct thread_list *threads, int32_t own_tid)
{
    struct python_thread *thread = table_get(&threads->by_own_tid, own_tid);
    int32_t tid = thread ? 0 : find_tid(threads, own_tid);

    return tid ? add_thread(threads, own_tid, tid, threads->events->now) : thread;
}

static struct python_thread *thread_of_pthread(struct thread_list *threads, uint64_t pthread)
{
    struct python_thread *thread = NULL;
    int32_t own_tid;

    for (size_t i = 0; i < G_N_ELEMENTS(pthread_tid_offsets) && pthread && !thread; i++)
        if (memory_read(&threads->runtime->memory, pthread + pthread_tid_offsets[i], &own_tid,
                        sizeof(own_tid)))
            thread = living_thread(threads, own_tid);
    return thread;
}

/* The addresses of thread states are reused, so each is read every time. */
static struct python_thread *read_state(struct thread_list *threads, uint64_t state, uint64_t *next)
{
    const struct layout *layout = &threads->runtime->layout;
    size_t size = sizeof(uint64_t) + MAX(MAX(layout->thread_pthread, layout->thread_native_id),
                                         MAX(layout->thread_next, layout->thread_interpreter));
    uint8_t copy[THREAD_STATE_ROOM];

    *next = 0;
    if (size > sizeof(copy) || !memory_read(&threads->runtime->memory, state, copy, size))
        return NULL;
    *next = load64(copy + layout->thread_next, false);

    uint64_t pthread = load64(copy + layout->thread_pthread, false);
    int32_t native_id =
        layout->thread_native_id ? load64(copy + layout->thread_native_id, false) : 0;

    /* Some releases leave a forked child with its parent's native id. */
    struct python_thread *thread =
        living_thread(threads, native_id) ?: thread_of_pthread(threads, pthread);

    if (thread) {
        thread->state = state;
        thread->interpreter = load64(copy + layout->thread_interpreter, false);
        thread->ident = pthread;
    }
    return thread;
}

struct python_thread *thread_by_state(struct thread_list *threads, uint64_t state)
{
    uint64_t next;

    return threads->runtime && state ? read_state(threads, state, &next) : NULL;
}

static size_t list_threads(struct thread_list *threads, uint64_t interpreter, size_t *steps_left)
{
    struct runtime *runtime = threads->runtime;
    uint64_t state =
        memory_word(&runtime->memory, interpreter + runtime->layout.interpreter_threads);
    size_t found = 0;

    for (; state && *steps_left; --*steps_left) {
        struct python_thread *thread = read_state(threads, state, &state);

        if (thread)
            thread->listed_at = threads->events->now;
        found += thread != NULL;
    }
    return found;
}

size_t thread_list_take_census(struct thread_list *threads)
{
    struct runtime *runtime = threads->runtime;
    size_t found = 0, steps_left = 2 * threads->all->len + (1 << 14); /* a list may be a circle */

    g_array_set_size(threads->interpreters, 0);
    if (!runtime)
        return 0;

    uint64_t interpreter =
        memory_word(&runtime->memory, runtime->address + runtime->layout.runtime_interpreters);

    if (!interpreter)
        threads->registry = 0;
    while (interpreter && threads->interpreters->len < MAX_INTERPRETERS) {
        g_array_append_val(threads->interpreters, interpreter);
        found += list_threads(threads, interpreter, &steps_left);
        interpreter = memory_word(&runtime->memory, interpreter + runtime->layout.interpreter_next);
    }
    return found;
}

GPtrArray *thread_list_exited(struct thread_list *threads)
{
    GPtrArray *exited = g_ptr_array_new();

    for (size_t i = 0; i < threads->all->len; i++) {
        struct python_thread *thread = threads->all->pdata[i];

        if (thread->listed_at == threads->events->now)
            continue;
        thread->state = 0;
        if (!proc_has_thread(threads->pid, thread->contender.tid))
            g_ptr_array_add(exited, thread);
    }
    return exited;
}

void thread_list_remove(struct thread_list *threads, struct python_thread *thread)
{
    struct contender *contender = &thread->contender;

    intervals_leave(contender, thread->listed_at);
    contender_flush(contender);
    events_add_exit(threads->events,
                    moment_of(threads, thread, MAX(contender->active_at, thread->listed_at)));
    table_remove(&threads->by_own_tid, thread->own_tid);
    g_ptr_array_remove_fast(threads->all, thread);
}
