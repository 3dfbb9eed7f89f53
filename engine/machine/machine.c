#include "machine/machine.h"

#include <sys/mman.h>

#include "machine/moved_text.h"

/* Samples follow a thread's EXIT for a moment, so the latest to exit keep their names. */
enum {
    EXITED_THREADS_KEPT = 1024
};

struct process {
    int32_t pid;
    unsigned threads, exited_threads;
    struct maps *maps;
    bool is_32_bit;
    uint64_t started;       /* 0 if that was before the recording */
    struct binary *program; /* the file that it runs, once that is mapped */

    /*
     * The binary that stands for its anonymous code, if any. A child shares its parent's until it
     * is seen to run, since most children only exec.
     */
    struct binary *jit;
    bool has_parents_jit;

    /*
     * An exec is announced while the old program is still on the user stack. So its maps stay
     * under the new ones, which are also kept apart, until the process is seen in user space.
     */
    bool in_exec;
    struct maps *since_exec;
};

struct thread {
    struct process *process;
    struct task *task;
    GList exited; /* its link in machine->exited, once data is set */
};

struct machine {
    struct binaries *binaries;
    struct table threads, processes, cgroups, python;
    GQueue exited;
    struct maps *kernel;
    uint64_t kernel_start;
    bool is_kernel_extended;
};

struct machine *machine_new(struct binaries *binaries)
{
    struct machine *machine = g_new0(struct machine, 1);

    machine->binaries = binaries;
    return machine;
}

/* Threads and processes */

static void thread_free(void *data)
{
    struct thread *thread = data;

    if (!--thread->process->threads) {
        maps_unref(thread->process->maps);
        maps_unref(thread->process->since_exec);
        g_free(thread->process);
    }
    task_unref(thread->task);
    g_free(thread);
}

static void unlist_exited(struct machine *machine, struct thread *thread)
{
    if (g_steal_pointer(&thread->exited.data)) {
        g_queue_unlink(&machine->exited, &thread->exited);
        thread->process->exited_threads--;
    }
}

static void forget_thread(struct machine *machine, struct thread *thread)
{
    struct process *process = thread->process;

    unlist_exited(machine, thread);
    if (process->threads == 1 && table_get(&machine->processes, process->pid) == process) {
        table_remove(&machine->processes, process->pid);
        binaries_forget_process(machine->binaries, process->pid);
    }
    table_remove(&machine->threads, thread->task->tid);
    thread_free(thread);
}

void machine_free(struct machine *machine)
{
    table_clear(&machine->threads, thread_free);
    table_clear(&machine->processes, NULL);
    table_clear(&machine->cgroups, g_free);
    table_clear(&machine->python, g_free);
    maps_unref(machine->kernel);
    g_free(machine);
}

static const char *name_of(const struct thread *thread)
{
    return thread->task->is_named ? thread->task->comm : NULL;
}

/* Tasks never change: the thread gets a new one, of how things are now. */
static void renew_task(struct machine *machine, struct thread *thread, int32_t tid,
                       const char *comm)
{
    struct task like = {.pid = thread->process->pid,
                        .tid = tid,
                        .user = thread->process->maps,
                        .kernel = machine->kernel,
                        .python = &machine->python,
                        .binaries = machine->binaries,
                        .is_32_bit = thread->process->is_32_bit};
    struct task *old = thread->task;

    thread->task = task_new(&like, comm);
    task_unref(old);
}

static inline struct task *current_task(struct machine *machine, struct thread *thread)
{
    if (thread->task->user != thread->process->maps || thread->task->kernel != machine->kernel)
        renew_task(machine, thread, thread->task->tid, name_of(thread));
    return thread->task;
}

/* Replaces any thread that had this tid. */
static struct thread *start_thread(struct machine *machine, int32_t pid, int32_t tid,
                                   const char *comm)
{
    struct thread *thread = g_new0(struct thread, 1), *old = table_get(&machine->threads, tid);

    thread->process = table_get(&machine->processes, pid);
    if (!thread->process) {
        thread->process = g_new0(struct process, 1);
        thread->process->pid = pid;
        table_put(&machine->processes, pid, thread->process);
    }
    thread->process->threads++;
    renew_task(machine, thread, tid, comm);
    if (old)
        forget_thread(machine, old);
    table_put(&machine->threads, tid, thread);
    return thread;
}

/* Another pid means that the tid was reused, unless the first one was not known. */
static struct thread *restart_thread(struct machine *machine, const struct thread *old, int32_t pid,
                                     int32_t tid)
{
    const char *comm = old && old->process->pid == -1 ? name_of(old) : NULL;

    return start_thread(machine, pid, tid, tid == 0 ? "swapper" : comm);
}

static inline struct thread *find_thread(struct machine *machine, int32_t pid, int32_t tid)
{
    struct thread *thread = table_get(&machine->threads, tid);

    return thread && (thread->task->pid == pid || pid == -1)
               ? thread
               : restart_thread(machine, thread, pid, tid);
}

/* Records */

/* Without times, samples from before an exec may follow it, and need the old maps for good. */
static struct thread *apply_comm(struct machine *machine, const struct comm_record *comm,
                                 uint64_t time)
{
    struct thread *thread = find_thread(machine, comm->pid, comm->tid);

    if (comm->exec) {
        thread->process->in_exec = time != NO_TIME;
        thread->process->program = thread->process->jit = NULL;
        thread->process->has_parents_jit = false;
        if (!thread->process->maps && !thread->process->started && time != NO_TIME)
            thread->process->started = time; /* the recorder's own command */
        thread->process->is_32_bit = false;
        g_clear_pointer(&thread->process->since_exec, maps_unref);
        /* A thread that execs takes over the tid of a leader that has exited. */
        unlist_exited(machine, thread);
    }
    renew_task(machine, thread, comm->tid, comm->comm);
    return thread;
}

static void finish_exec(struct process *process)
{
    maps_unref(process->maps);
    process->maps = g_steal_pointer(&process->since_exec);
    process->in_exec = false;
}

static void take_own_jit(struct machine *machine, struct process *process)
{
    struct binary *parents = process->jit;

    process->jit =
        binaries_for_forked_jit(machine->binaries, process->pid, process->started, parents);
    process->maps = maps_replace(process->maps, parents, process->jit);
    process->has_parents_jit = false;
}

/* Takes over the reference to the maps. */
static void inherit(struct process *child, const struct process *parent, uint64_t time)
{
    child->maps = parent->maps;
    child->is_32_bit = parent->is_32_bit;
    child->program = parent->program;
    child->jit = parent->jit;
    child->has_parents_jit = parent->jit;
    child->started = time;
}

static struct thread *apply_fork(struct machine *machine, const struct task_record *fork,
                                 bool is_real)
{
    struct thread *parent = find_thread(machine, fork->ppid, fork->ptid);
    bool is_process = fork->pid != fork->ppid && fork->pid == fork->tid;

    if (parent->process->in_exec)
        finish_exec(parent->process);

    if (is_process && parent->process->has_parents_jit)
        take_own_jit(machine, parent->process);

    /* A copy, since starting the child may make us forget the parent. */
    struct process forked = is_process && is_real ? *parent->process : (struct process){0};

    maps_ref(forked.maps);
    if (is_process)
        table_remove(&machine->processes, fork->pid);

    struct thread *child = start_thread(machine, fork->pid, fork->tid, name_of(parent));

    if (is_process)
        inherit(child->process, &forked, is_real ? fork->time : 0);
    return child;
}

static struct thread *apply_exit(struct machine *machine, const struct task_record *exit)
{
    if (machine->exited.length >= EXITED_THREADS_KEPT)
        forget_thread(machine, g_queue_peek_head(&machine->exited));

    struct thread *thread = find_thread(machine, exit->pid, exit->tid);

    if (!thread->exited.data) {
        thread->exited.data = thread;
        thread->process->exited_threads++;
        g_queue_push_tail_link(&machine->exited, &thread->exited);
    }
    return thread;
}

/* process is NULL for the kernel. */
static struct map map_of(struct machine *machine, const struct mmap_record *mmap,
                         const struct process *process)
{
    bool in_kernel = !process;
    struct map map = {.start = mmap->start,
                      .end = mmap->start + mmap->size,
                      .executable = in_kernel || (mmap->prot & PROT_EXEC)};

    map.binary = binaries_for_mmap(machine->binaries, mmap, in_kernel,
                                   in_kernel ? 0 : process->started, &map.offset);
    if (map.end < map.start || (!mmap->size && map.binary->kind == BINARY_KERNEL))
        map.end = UINT64_MAX;
    return map;
}

static void apply_kernel_mmap(struct machine *machine, const struct mmap_record *mmap)
{
    struct map map = map_of(machine, mmap, NULL);

    if (map.binary->kind == BINARY_KERNEL && !machine->kernel_start)
        machine->kernel_start = map.start;

    machine->kernel = maps_insert(machine->kernel, &map);
}

static struct thread *apply_user_mmap(struct machine *machine, const struct mmap_record *mmap)
{
    struct thread *thread = find_thread(machine, mmap->pid, mmap->tid);
    struct process *process = thread->process;

    if (process->has_parents_jit)
        take_own_jit(machine, process);

    struct map map = map_of(machine, mmap, process);

    moved_text_restore(process->in_exec ? process->since_exec : process->maps, process->program,
                       &map);
    if (map.binary->kind == BINARY_JIT)
        process->jit = map.binary;
    else if (map.binary->kind == BINARY_FILE && map.executable && !process->program)
        process->program = map.binary;
    process->maps = maps_insert(process->maps, &map);
    if (g_str_equal(mmap->path, "[vdso]") || g_str_equal(mmap->path, "[sigpage]"))
        process->is_32_bit = map.start <= UINT32_MAX; /* the kernel puts these near the top */
    if (process->in_exec)
        process->since_exec = maps_insert(process->since_exec, &map);
    return thread;
}

/* Its addresses never mean anything else, so a function is not part of any one moment's maps. */
static void apply_python_function(struct machine *machine, const struct ksymbol_record *ksymbol)
{
    struct map map = {.start = ksymbol->address,
                      .end = ksymbol->address + PYTHON_CODE_SIZE,
                      .binary = binaries_for_python(machine->binaries, ksymbol->name),
                      .executable = true};

    if (map.binary && !table_get(&machine->python, map.start))
        table_put(&machine->python, map.start, g_memdup2(&map, sizeof(map)));
}

static void apply_ksymbol(struct machine *machine, const struct ksymbol_record *ksymbol)
{
    struct map map = {.start = ksymbol->address,
                      .end = ksymbol->address + ksymbol->size,
                      .offset = ksymbol->address,
                      .executable = true};

    if (!(ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
        map.binary = binaries_for_ksymbol(machine->binaries, ksymbol);
    machine->kernel = maps_insert(machine->kernel, &map);
}

/* The thread that the record is about, if it names one. */
static struct thread *apply_sideband(struct machine *machine, const struct record *record)
{
    struct sideband sideband;

    if (record_is_guest(record) || !sideband_parse(record, &sideband))
        return NULL;
    switch (record->kind) {
    case RECORD_COMM:
        return apply_comm(machine, &sideband.comm, record->time);
    case RECORD_FORK: /* one that the recorder made up is followed by the child's own maps */
        return apply_fork(machine, &sideband.task, !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
    case RECORD_EXIT:
        return apply_exit(machine, &sideband.task);
    case RECORD_MMAP:
    case RECORD_MMAP2:
        if (record_cpumode(record) != PERF_RECORD_MISC_KERNEL)
            return apply_user_mmap(machine, &sideband.mmap);
        apply_kernel_mmap(machine, &sideband.mmap);
        return NULL;
    case RECORD_NAMESPACES:
        return find_thread(machine, sideband.namespaces.pid, sideband.namespaces.tid);
    case RECORD_KSYMBOL:
        if (sideband.ksymbol.type == KSYMBOL_PYTHON)
            apply_python_function(machine, &sideband.ksymbol);
        else
            apply_ksymbol(machine, &sideband.ksymbol);
        return NULL;
    case RECORD_CGROUP:
        g_free(table_put(&machine->cgroups, sideband.cgroup.id, g_strdup(sideband.cgroup.path)));
        return NULL;
    default:
        return NULL;
    }
}

/* Its init text lies past the range that is recorded for it, and some recordings give none. */
static void extend_kernel_image(struct machine *machine)
{
    struct map map = {.start = machine->kernel_start,
                      .end = UINT64_MAX,
                      .offset = machine->kernel_start,
                      .binary = binaries_kernel(machine->binaries),
                      .executable = true};
    struct maps *known = machine->kernel;

    machine->kernel = maps_insert_all(maps_insert(NULL, &map), known);
    maps_unref(known);
    machine->is_kernel_extended = true;
}

static inline struct thread *thread_of(struct machine *machine, const struct record *record)
{
    int32_t pid, tid;

    record_thread(record, &pid, &tid);
    return find_thread(machine, pid, tid);
}

struct task *machine_apply(struct machine *machine, const struct record *record)
{
    if (record->kind != RECORD_SAMPLE) {
        struct thread *thread = apply_sideband(machine, record);

        return current_task(machine, thread ? thread : thread_of(machine, record));
    }

    struct thread *thread = thread_of(machine, record);

    if (!machine->is_kernel_extended)
        extend_kernel_image(machine);
    if (thread->process->in_exec && record_cpumode(record) == PERF_RECORD_MISC_USER)
        finish_exec(thread->process);
    if (thread->process->has_parents_jit)
        take_own_jit(machine, thread->process);
    return current_task(machine, thread);
}

struct task *machine_find_task(struct machine *machine, int32_t tid)
{
    struct thread *thread = table_get(&machine->threads, tid);

    return thread ? thread->task : NULL;
}

bool machine_has_ended(const struct machine *machine, int32_t pid)
{
    const struct process *process = table_get(&machine->processes, pid);

    return !process || process->exited_threads == process->threads;
}

const char *machine_cgroup(const struct machine *machine, uint64_t id)
{
    return table_get(&machine->cgroups, id);
}
