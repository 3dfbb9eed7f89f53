#include "machine/task.h"

#include <stdio.h>

struct task *task_new(const struct task *like, const char *comm)
{
    char stand_in[sizeof(":-2147483648")];

    if (!comm)
        snprintf(stand_in, sizeof(stand_in), ":%d", like->tid);

    const char *name = comm ? comm : stand_in;
    size_t length = strnlen(name, UINT8_MAX);
    struct task *task = g_malloc0(sizeof(*task) + MAX(length + 1, TASK_COMM_LEN));

    task->pid = like->pid;
    task->tid = like->tid;
    task->user = maps_ref(like->user);
    task->kernel = maps_ref(like->kernel);
    task->python = like->python;
    task->binaries = like->binaries;
    task->is_32_bit = like->is_32_bit;
    task->references = 1;
    task->is_named = comm;
    task->comm_length = length;
    memcpy(task->comm, name, length);
    return task;
}

struct task *task_ref(struct task *task)
{
    task->references++;
    return task;
}

void task_unref(struct task *task)
{
    if (!task || --task->references)
        return;
    maps_unref(task->user);
    maps_unref(task->kernel);
    g_free(task);
}

const struct map *task_find_map(const struct task *task, unsigned cpumode, uint64_t address)
{
    if (is_python_address(address))
        return task->python ? table_get(task->python, address & -PYTHON_CODE_SIZE) : NULL;
    if (cpumode == PERF_RECORD_MISC_KERNEL)
        return maps_find(task->kernel, address);
    return cpumode == PERF_RECORD_MISC_USER ? maps_find(task->user, address) : NULL;
}
