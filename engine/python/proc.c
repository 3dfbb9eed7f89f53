#include "python/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINE_SIZE = 256
};

/* The start of a small file, as a string. These are read a thousand times a second. */
static bool read_start(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

static bool read_of_thread(int pid, int tid, const char *name, char *text, size_t size)
{
    char path[64];

    g_snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
    return read_start(path, text, size);
}

void proc_read_comm(int pid, int tid, char comm[COMM_SIZE])
{
    char line[COMM_SIZE + 1];

    if (read_of_thread(pid, tid, "comm", line, sizeof(line)))
        g_strlcpy(comm, line, strlen(line)); /* without the newline */
}

int proc_parent(int pid)
{
    char line[2 * LINE_SIZE], state;
    int parent, threads;
    const char *after_comm =
        read_of_thread(pid, pid, "stat", line, sizeof(line)) ? strrchr(line, ')') : NULL;

    if (!after_comm ||
        sscanf(after_comm, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d",
               &state, &parent, &threads) != 3)
        return -1;
    return state == 'Z' && threads <= 1 ? -1 : parent;
}

GArray *proc_list(const char *folder)
{
    GArray *ids = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(ids, &(int){g_ascii_strtoll(name, NULL, 10)}, 1);
    return ids;
}

uint64_t proc_latest_pid(void)
{
    char line[LINE_SIZE];
    const char *last_word =
        read_start("/proc/loadavg", line, sizeof(line)) ? strrchr(line, ' ') : NULL;

    return last_word ? g_ascii_strtoull(last_word, NULL, 10) : 0;
}

bool proc_has_thread(int pid, int tid)
{
    return !syscall(SYS_tgkill, pid, tid, 0) || errno == EPERM;
}

int proc_own_tid(int pid, int tid)
{
    char status[16 << 10];

    if (!read_of_thread(pid, tid, "status", status, sizeof(status)))
        return 0;

    char *ids = strstr(status, "\nNSpid:\t");

    if (!ids)
        return tid;
    *strchrnul(ids + 1, '\n') = '\0';
    return g_ascii_strtoll(strrchr(ids, '\t'), NULL, 10);
}

/* The file has "running", or the call's number, any arguments, the stack pointer and the ip. */
struct activity proc_activity(int pid, int tid)
{
    char line[LINE_SIZE], *arguments;

    if (!read_of_thread(pid, tid, "syscall", line, sizeof(line)) || !strchr(line, '\n'))
        return (struct activity){ACTIVITY_UNKNOWN, 0, 0};
    if (!strchr(line, ' '))
        return (struct activity){ACTIVITY_RUNNABLE, 0, 0};

    bool is_futex = g_ascii_strtoll(line, &arguments, 10) == SYS_futex;

    return (struct activity){ACTIVITY_ASLEEP, is_futex ? g_ascii_strtoull(arguments, NULL, 16) : 0,
                             g_ascii_strtoull(strrchr(line, ' '), NULL, 16)};
}

bool proc_cpu_times(int pid, int tid, struct cpu_times *times)
{
    char line[LINE_SIZE], *rest;

    if (!read_of_thread(pid, tid, "schedstat", line, sizeof(line)))
        return false;
    times->running_ns = g_ascii_strtoull(line, &rest, 10);
    times->queued_ns = g_ascii_strtoull(rest, NULL, 10);
    return true;
}

/* A kernel that keeps none has no such file, or gives zeros. */
bool proc_has_cpu_times(void)
{
    struct cpu_times times;

    return proc_cpu_times(getpid(), getpid(), &times) && (times.running_ns || times.queued_ns);
}

static void mapping_clear(void *mapping)
{
    g_free(((struct mapping *)mapping)->path);
}

static void add_mapping(GArray *maps, char *line)
{
    struct mapping map;
    int path_at;

    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n", &map.start,
               &map.end, &map.offset, &map.major, &map.minor, &map.inode, &path_at) != 6)
        return;
    map.path = g_strndup(line + path_at, strcspn(line + path_at, "\n"));
    g_array_append_val(maps, map);
}

GArray *proc_maps(int pid)
{
    char path[64], *line = NULL;
    size_t room = 0;

    g_snprintf(path, sizeof(path), "/proc/%d/maps", pid);

    FILE *file = fopen(path, "re");

    if (!file)
        return NULL;

    GArray *maps = g_array_new(false, false, sizeof(struct mapping));

    g_array_set_clear_func(maps, mapping_clear);
    while (getline(&line, &room, file) > 0)
        add_mapping(maps, line);
    free(line);
    fclose(file);
    return maps;
}
