#include "symbols/jit_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/place.h"
#include "symbols/jit_table.h"

enum {
    CLOCK_SLACK_US = G_USEC_PER_SEC,
    SAMPLED_SIZE = 16 << 10, /* how much of a file is parsed to see what it is */
};

char *jit_map_path(int32_t pid)
{
    return g_strdup_printf("/tmp/perf-%" PRId32 ".map", pid);
}

bool is_jitdump_path(const char *path)
{
    return g_str_has_suffix(path, ".dump") && g_pattern_match_simple("*/jit-*.dump", path);
}

char *jit_attachment_name(const struct jit_process *process, const char *role)
{
    return g_strdup_printf("%s of process %" PRId32 " since %" PRIu64, role, process->pid,
                           process->started);
}

/* When a clock that counts from boot read 0. */
static int64_t epoch_of(clockid_t clock)
{
    return g_get_real_time() - (int64_t)clock_ns(clock) / 1000;
}

static char *process_file(int32_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRId32 "/%s", pid, name);
    char *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* The last number on a line of /proc/PID/status. */
static int64_t last_number(const char *status, const char *label, int64_t otherwise)
{
    const char *line = strstr(status, label), *end = line ? strchr(line + 1, '\n') : NULL;

    return end ? atoll(memrchr(line, '\t', end - line)) : otherwise;
}

void jit_find_process(const struct search *search, int32_t pid, struct live_process *live)
{
    enum {
        FIELDS_BEFORE_START_TIME = 19 /* of /proc/PID/stat, after the name */
    };
    g_autofree char *status = search_is_at_home(search) ? process_file(pid, "status") : NULL;
    g_autofree char *stat = status ? process_file(pid, "stat") : NULL;
    const char *after_name = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ? after_name + strlen(") ") : "", " ", 0);

    if (!status || g_strv_length(fields) <= FIELDS_BEFORE_START_TIME)
        return;

    int64_t ticks = atoll(fields[FIELDS_BEFORE_START_TIME]), recorded = search->header->modified;
    int64_t started = epoch_of(CLOCK_BOOTTIME) + ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);

    if (recorded && started / G_USEC_PER_SEC > recorded)
        return; /* another that got its pid */
    *live = (struct live_process){.is_known = true,
                                  .own_pid = last_number(status, "\nNSpid:\t", pid),
                                  .owner = last_number(status, "\nUid:\t", 0),
                                  .started_us = started};
    snprintf(live->tmp, sizeof(live->tmp), "/proc/%" PRId32 "/root/tmp", pid);
}

struct finding {
    struct search *search;
    const struct jit_process *process;
    const struct live_process *live;
    const char *role, *recorded_path;
    file_parser parse;
    struct file *found;
    bool is_given;
};

/*
 * The earliest that the process can have started, in microseconds since the epoch; 0 if nothing
 * tells. Without a clock in the recording there are two estimates: that by the machine's uptime is
 * late after a reboot, and that by the file's own time is late after a copy.
 */
static int64_t earliest_start(const struct finding *finding)
{
    const struct header *header = finding->search->header;
    uint64_t started = finding->process->started;

    if (finding->live->is_known)
        return finding->live->started_us;
    if (header->clock.known && started)
        return (header->clock.wall_ns - header->clock.clock_ns + started) / 1000;
    if (!search_is_at_home(finding->search))
        return 0;

    int64_t by_uptime = epoch_of(CLOCK_MONOTONIC) + (int64_t)(started / 1000);
    int64_t lived = (MAX(header->last_sample_time, started) - started) / 1000;

    return header->modified ? MIN(by_uptime, header->modified * G_USEC_PER_SEC - lived) : by_uptime;
}

static bool is_strangers(const struct finding *finding, const struct file *file)
{
    g_autofree char *folder = g_path_get_dirname(file->path);
    uid_t owner = file->status.st_uid;
    struct stat status;

    return is_other_user(owner) && owner != finding->search->header->owner &&
           !(finding->live->is_known && owner == finding->live->owner) &&
           (stat(folder, &status) != 0 || status.st_mode & S_IWOTH);
}

static const char *why_not_own(const struct finding *finding, const struct file *file)
{
    const struct timespec *modified = &file->status.st_mtim;

    if (file_is_behind_link(file))
        return "it is a link, and a JIT runtime writes a plain file";
    if (is_strangers(finding, file))
        return "it belongs to another user, who is not known to have run the process";
    if (modified->tv_sec + modified->tv_nsec / 1e9 <
        (earliest_start(finding) - CLOCK_SLACK_US) / 1e6)
        return "it is older than the process, so an earlier one with that pid left it";
    return NULL;
}

/* A runtime that buffers its output may not have written anything yet. */
static const char *why_not_parsed(const struct finding *finding, const struct file *file)
{
    uint8_t start[SAMPLED_SIZE + 1];
    ssize_t size = pread(file->fd, start, SAMPLED_SIZE, 0);

    if (size <= 0)
        return NULL;

    bool is_dump = finding->parse == jit_parse_dump;

    /* A name may have any bytes in it. */
    if (!is_dump && file_kind(file) != KIND_UNKNOWN && file_why_not_text(file))
        return file_why_not_text(file);

    struct jit_table *table = jit_table_new();

    start[size] = '\n';
    finding->parse(table, (struct bytes){start, size + 1});

    bool is_parsed = jit_table_has_content(table);

    jit_table_free(table);
    if (is_parsed)
        return NULL;
    return is_dump ? "it is not a jitdump" : "it has no lines of the form START SIZE NAME";
}

/* Frees path. What the user put under --symfs needs no proof. */
static void try_path(struct finding *finding, char *path, bool is_given)
{
    struct search *search = finding->search;
    struct file *file = finding->found ? NULL : search_open(search, finding->role, path);
    const char *doubt = file && !is_given ? why_not_own(finding, file) : NULL;
    const char *why = doubt || !file ? doubt : why_not_parsed(finding, file);

    if (doubt)
        search_complain(
            search, "%s gives no names: %s. If it is right, copy it to DIR%s and pass --symfs DIR",
            path, doubt, finding->recorded_path);
    else if (why)
        search_complain(search, "%s gives no names: %s", path, why);
    if (why)
        search_refuse(search, file, why);
    else if (file)
        finding->found = search_accept(search, file, g_strdup(finding->recorded_path));
    g_free(path);
}

static void try_symfs(struct finding *finding)
{
    if (finding->search->options->symfs)
        try_path(finding, search_rooted(finding->search, finding->recorded_path), true);
    finding->is_given = finding->found;
}

/*
 * The recording's own copy is surely the right one. But a process that outlived the recording may
 * have emptied a buffer since, or been asked to write its map.
 */
static struct file *conclude(struct finding *finding)
{
    struct search *search = finding->search;
    g_autofree char *name = jit_attachment_name(finding->process, finding->role);
    const struct attachment *copy = attachments_find(search->header->attachments, name);
    struct file *found = finding->found;

    if (copy && !(found && (finding->is_given || finding->live->is_known ||
                            attachment_is_start_of(copy, found->fd)))) {
        if (found)
            search_refuse(search, found, "the recording has a copy");
        found = search_open_attached(search, finding->role, name);
    }
    if (found)
        g_clear_pointer(&search->problem, g_free);
    return found;
}

/* As in perf, --symfs does not hide the map in /tmp. */
struct file *jit_find_map(struct search *search, const struct jit_process *process,
                          const struct live_process *live)
{
    g_autofree char *path = jit_map_path(process->pid);
    struct finding finding = {search, process, live, "map", path, jit_parse_map, NULL, false};

    try_symfs(&finding);
    try_path(&finding, g_strdup(path), false);
    if (live->is_known)
        try_path(&finding, g_strdup_printf("%s/perf-%" PRId32 ".map", live->tmp, live->own_pid),
                 false);
    return conclude(&finding);
}

/* A path in a container may be another's file here, so the process's own root comes first. */
struct file *jit_find_dump(struct search *search, const struct jit_process *process,
                           const struct live_process *live)
{
    const char *path = process->dump_path;
    struct finding finding = {search, process, live, "jitdump", path, jit_parse_dump, NULL, false};

    if (!path)
        return NULL;
    try_symfs(&finding);
    if (live->is_known && live->own_pid != process->pid)
        try_path(&finding, g_strdup_printf("/proc/%" PRId32 "/root%s", process->pid, path), false);
    if (!search->options->symfs)
        try_path(&finding, g_strdup(path), false);
    if (live->is_known && live->own_pid == process->pid)
        try_path(&finding, g_strdup_printf("/proc/%" PRId32 "/root%s", process->pid, path), false);
    return conclude(&finding);
}
