#include "python/members.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "python/gils.h"

enum {
    FIRST_PAUSE_NS = 4000000,
    LONGEST_PAUSE_NS = 2000000000,
    STARTING_NS = 1000000000, /* an interpreter has a thread by then */
    MAX_EXAMINED = 8,         /* at one look */
};

struct member {
    int pid;
    bool is_named, was_reported;
    uint64_t changed_at, examine_at; /* when it appeared or called exec, and its next turn */
    enum finding finding;
    uint64_t finding_since;
    char comm[COMM_SIZE];
    struct process *process; /* NULL while it is no Python */
};

static struct events *all_events(struct members *members)
{
    return &members->instruments->events;
}

void members_init(struct members *members, struct instruments *instruments)
{
    *members = (struct members){
        .instruments = instruments,
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .binaries = runtime_cache_new(),
    };
}

void members_clear(struct members *members)
{
    family_clear(&members->family);
    g_hash_table_unref(members->by_pid);
    g_hash_table_unref(members->binaries);
}

static struct member *member_of(struct members *members, int pid)
{
    struct member *member = g_hash_table_lookup(members->by_pid, GINT_TO_POINTER(pid));

    if (member)
        return member;
    member = g_new(struct member, 1);
    *member =
        (struct member){pid, .changed_at = all_events(members)->now, .finding = FOUND_NO_PYTHON};
    g_hash_table_insert(members->by_pid, GINT_TO_POINTER(pid), member);
    family_add(&members->family, pid);
    return member;
}

void members_add(struct members *members, int pid, bool is_named)
{
    member_of(members, pid)->is_named |= is_named;
}

void members_search(struct members *members)
{
    g_autoptr(GArray) newcomers = family_search(&members->family);

    for (size_t i = 0; i < newcomers->len; i++)
        member_of(members, g_array_index(newcomers, int, i));
}

static void report(struct members *members, struct member *member)
{
    struct moment moment = {member->pid, member->pid, all_events(members)->now};

    if (member->was_reported)
        return;
    member->was_reported = true;
    events_add_comm(all_events(members), moment, member->comm, false);
    events_add(all_events(members), EVENT_PROCESS, moment,
               (int64_t[]){0, false, member->finding != FOUND_NO_PYTHON},
               finding_text(member->finding));
}

static void begin_watch(struct members *members, struct member *member, struct process *process)
{
    member->process = process;
    member->is_named = false; /* it has been heard of */
    members->python_count++;
}

static void end_watch(struct members *members, struct member *member, bool has_exited)
{
    process_end(member->process, has_exited);
    g_clear_pointer(&member->process, process_free);
    member->changed_at = member->examine_at = all_events(members)->now;
    member->finding = FOUND_NO_PYTHON;
    members->python_count--;
}

/* A process that is exiting, or starting its interpreter, gives odd findings for a moment. */
static bool is_problem(const struct members *members, const struct member *member)
{
    uint64_t lasted = members->instruments->events.now - member->finding_since;

    if (member->finding == FOUND_PYTHON)
        return lasted > STARTING_NS;
    if (member->finding == FOUND_NO_ACCESS && members->family.has_everyone)
        return lasted && strstr(member->comm, "python");
    return lasted && member->finding != FOUND_NO_PYTHON;
}

static void note_finding(struct members *members, struct member *member, enum finding finding)
{
    uint64_t now = all_events(members)->now;

    if (finding != member->finding)
        member->finding_since = now;
    member->finding = finding;
    member->examine_at =
        now + CLAMP((now - member->changed_at) / 4, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);
    proc_read_comm(member->pid, member->pid, member->comm);
    if (is_problem(members, member))
        report(members, member);
}

/*
 * Without a thread of its own, it is a program that has only loaded libpython, or a child of vfork
 * that sees its parent's memory. Returns false if the process has gone.
 */
static bool examine(struct members *members, struct member *member)
{
    struct runtime runtime;
    enum finding finding = runtime_find(&runtime, member->pid, members->binaries);
    struct process *process = process_new(members->instruments, &runtime, finding);

    if (thread_list_take_census(&process->threads)) {
        begin_watch(members, member, process);
        process_announce(process, all_events(members)->now);
        process_survey(process);
        return true;
    }
    if (finding == FOUND_PYTHON && !process->threads.interpreters->len)
        finding = FOUND_NO_PYTHON;
    process_free(process);
    if (proc_parent(member->pid) < 0)
        return false;
    note_finding(members, member, finding);
    return true;
}

/* In an exit or an exec, the journal's lock outlasts the program that wrote it. */
static bool is_still_mapped(const struct delivery *delivery)
{
    g_autoptr(GArray) maps = proc_maps(delivery->pid);
    struct stat journal;

    if (!maps)
        return errno == EACCES && !delivery_is_over(delivery);
    fstat(delivery->fd, &journal);
    for (size_t i = 0; i < maps->len; i++) {
        const struct mapping *map = &g_array_index(maps, struct mapping, i);

        if (map->inode == journal.st_ino && makedev(map->major, map->minor) == journal.st_dev)
            return true;
    }
    return false;
}

/* The process may have exited by now, and then the journal is all that there is to know. */
static void begin_with_journal(struct members *members, struct member *member,
                               const struct delivery *delivery)
{
    struct runtime runtime;
    enum finding finding = runtime_find(&runtime, member->pid, members->binaries);
    struct process *process = process_new(members->instruments, &runtime, finding);
    char *comm = process->threads.comm;

    memcpy(comm, delivery->journal->comm, COMM_SIZE - 1);
    begin_watch(members, member, process);
    process_announce(process, replay_start(delivery->journal, all_events(members)->now));
    if (finding != FOUND_PYTHON && is_still_mapped(delivery)) {
        member->finding = finding == FOUND_NO_PYTHON ? FOUND_NO_SYMBOLS : finding;
        memcpy(member->comm, comm, COMM_SIZE);
        report(members, member);
    }
}

void members_add_journal(struct members *members, struct delivery *delivery)
{
    struct member *member = member_of(members, delivery->pid);

    if (member->process && !process_is_alive(member->process))
        end_watch(members, member, true);
    if (!member->process)
        begin_with_journal(members, member, delivery);
    add_journal(member->process, delivery);
}

static void take_leave(struct members *members, struct member *member)
{
    if (member->process)
        end_watch(members, member, false);
    else if (member->is_named)
        report(members, member);
}

void members_look(struct members *members)
{
    GHashTableIter iterator;
    struct member *member;
    size_t examined = 0;

    g_hash_table_iter_init(&iterator, members->by_pid);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&member)) {
        bool is_due = !member->process && member->examine_at <= all_events(members)->now;

        if (is_due && examined++ < MAX_EXAMINED && !examine(members, member)) {
            take_leave(members, member);
            g_hash_table_iter_remove(&iterator);
        } else if (member->process && !process_look(member->process)) {
            end_watch(members, member, true);
        }
    }
}

static void flush_member(void *pid G_GNUC_UNUSED, void *data, void *members)
{
    struct member *member = data;

    if (member->process && !process_flush(member->process))
        end_watch(members, member, true);
}

void members_flush(struct members *members)
{
    g_hash_table_foreach(members->by_pid, flush_member, members);
}

static void end_member(void *pid G_GNUC_UNUSED, void *member, void *members)
{
    take_leave(members, member);
}

void members_end(struct members *members)
{
    g_hash_table_foreach(members->by_pid, end_member, members);
}
