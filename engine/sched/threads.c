/*
 * The threads, under the two ids by which a recording names them. Records and samples carry ids in
 * the recorder's pid namespace; tracepoints' fields carry the kernel's own. Fields also name tasks
 * that were not recorded: such a one counts as recorded once an event happens in it.
 */
#include "sched/model.h"

static void free_thread(void *thread)
{
    g_free(((struct sched_thread *)thread)->comm);
    g_free(thread);
}

static struct sched_thread *new_thread(struct scheduler *scheduler, int32_t id)
{
    struct sched_thread *thread = g_new(struct sched_thread, 1);

    *thread = (struct sched_thread){.pid = id,
                                    .tid = id,
                                    .kernel_id = id,
                                    .cpu = NO_CPU,
                                    .exit_time = NEVER,
                                    .seen_at = NEVER,
                                    .early_wake = NEVER,
                                    .run_ended = NEVER};
    g_ptr_array_add(scheduler->threads, thread);
    return thread;
}

void threads_init(struct scheduler *scheduler)
{
    scheduler->threads = g_ptr_array_new_with_free_func(free_thread);
    scheduler->recorded = g_ptr_array_new();
    scheduler->idle = new_thread(scheduler, 0);
    table_put(&scheduler->by_tid, 0, scheduler->idle);
    table_put(&scheduler->by_kernel_id, 0, scheduler->idle);
}

void threads_clear(struct scheduler *scheduler)
{
    table_clear(&scheduler->by_tid, NULL);
    table_clear(&scheduler->by_kernel_id, NULL);
    table_clear(&scheduler->strangers, NULL);
    g_ptr_array_unref(scheduler->recorded);
    g_ptr_array_unref(scheduler->threads);
}

/* ":TID" is what perf calls a thread that has no name. */
static bool is_name(const char *comm, int32_t tid)
{
    char unnamed[16];

    g_snprintf(unnamed, sizeof(unnamed), ":%d", tid);
    return comm && !g_str_equal(comm, unnamed);
}

void threads_rename(struct scheduler *scheduler, struct sched_thread *thread, const char *comm)
{
    if (!is_name(comm, thread->tid))
        return;
    g_free(thread->comm);
    thread->comm = g_strdup(comm);
    if (thread->number)
        scheduler->hooks.renamed(scheduler->hooks.data, thread);
}

void threads_forget(struct scheduler *scheduler, const struct sched_thread *thread)
{
    table_remove(&scheduler->by_tid, thread->tid);
    if (table_get(&scheduler->by_kernel_id, thread->kernel_id) == thread)
        table_remove(&scheduler->by_kernel_id, thread->kernel_id);
}

static struct sched_thread *admit(struct scheduler *scheduler, int32_t pid, int32_t tid)
{
    struct sched_thread *thread =
        scheduler->is_namespaced ? NULL : table_get(&scheduler->by_kernel_id, tid);

    if (!thread)
        thread = new_thread(scheduler, tid);
    table_put(&scheduler->by_tid, tid, thread);
    g_ptr_array_add(scheduler->recorded, thread);
    thread->number = scheduler->recorded->len;
    thread->pid = pid;
    scheduler->hooks.appeared(scheduler->hooks.data, thread);
    if (thread->comm)
        scheduler->hooks.renamed(scheduler->hooks.data, thread);
    return thread;
}

struct sched_thread *scheduler_recorded(struct scheduler *scheduler, int32_t pid, int32_t tid,
                                        const char *comm)
{
    struct sched_thread *thread = table_get(&scheduler->by_tid, tid);

    if (!thread)
        threads_rename(scheduler, thread = admit(scheduler, pid, tid), comm);
    thread->pid = pid;
    return thread;
}

struct sched_thread *threads_stranger(struct scheduler *scheduler, int32_t tid, const char *comm)
{
    struct sched_thread *thread = table_get(&scheduler->strangers, tid);

    if (!thread)
        table_put(&scheduler->strangers, tid, thread = new_thread(scheduler, tid));
    threads_rename(scheduler, thread, comm);
    return thread;
}

bool threads_is_stranger(const struct scheduler *scheduler, const struct task *task)
{
    return scheduler->options.has_all_wakeups && !table_get(&scheduler->by_tid, task->tid) &&
           (!task->is_named || table_get(&scheduler->strangers, task->tid));
}

struct sched_thread *threads_of_task(struct scheduler *scheduler, const struct task *task)
{
    return task->tid > 0 ? scheduler_recorded(scheduler, task->pid, task->tid, task->comm) : NULL;
}

static struct sched_thread *first_named(struct scheduler *scheduler, int32_t id, const char *comm)
{
    /* The session also knows a recorded process's parent, but not by name. */
    const struct task *task = session_find_task(scheduler->session, id);
    bool is_known = task && task->is_named && !threads_is_stranger(scheduler, task);
    bool is_recorded = !scheduler->is_namespaced && (scheduler->is_system_wide || is_known);
    struct sched_thread *thread = is_recorded ? scheduler_recorded(scheduler, task ? task->pid : id,
                                                                   id, task ? task->comm : NULL)
                                              : new_thread(scheduler, id);

    if (!thread->comm)
        threads_rename(scheduler, thread, comm);
    return thread;
}

static struct sched_thread *bind_kernel_id(struct scheduler *scheduler, struct sched_thread *thread,
                                           int32_t id)
{
    thread->kernel_id = id;
    table_put(&scheduler->by_kernel_id, id, thread);
    return thread;
}

struct sched_thread *scheduler_named(struct scheduler *scheduler, int32_t kernel_id,
                                     const char *comm)
{
    struct sched_thread *thread = table_get(&scheduler->by_kernel_id, kernel_id);

    if (thread)
        return thread;
    if (!scheduler->is_namespaced)
        thread = table_get(&scheduler->by_tid, kernel_id);
    return bind_kernel_id(scheduler, thread ? thread : first_named(scheduler, kernel_id, comm),
                          kernel_id);
}

struct sched_thread *threads_firing(struct scheduler *scheduler, const struct task *task,
                                    int32_t kernel_id, const char *comm)
{
    struct sched_thread *thread = table_get(&scheduler->by_kernel_id, kernel_id);

    if (thread && (thread->number || thread == scheduler->idle))
        return thread;
    if (task->tid <= 0) /* it is dying, or outside the namespace */
        return scheduler_named(scheduler, kernel_id, comm || !task->is_named ? comm : task->comm);
    scheduler->is_namespaced |= task->tid != kernel_id;
    thread = threads_of_task(scheduler, task);
    if (!thread->comm)
        threads_rename(scheduler, thread, comm);
    return bind_kernel_id(scheduler, thread, kernel_id);
}
