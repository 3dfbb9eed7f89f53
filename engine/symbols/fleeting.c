#include "symbols/fleeting.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/copy.h"

enum {
    MOST_FILES = 256,
    LARGEST_COPY = 64 << 20,
    LARGEST_FRESH_COPY = 8 << 20,
    FRESH_S = 60,
    MOST_COPIED = 256 << 20,
    GRACE_US = 2 * G_USEC_PER_SEC, /* ample for its samples to have been read */
};

struct caught {
    char *path, *identity;
    struct file *file;
    uint64_t copied;   /* the bytes that it takes in memory */
    int32_t pid;       /* the last to map it */
    int64_t needed_at; /* when that process was last known to live */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue all_caught; /* the latest first */
static uint64_t all_copied;
static atomic_bool is_noticeable;

static void release(GList *link)
{
    struct caught *caught = link->data;

    g_queue_delete_link(&all_caught, link);
    all_copied -= caught->copied;
    file_free(caught->file);
    g_free(caught->path);
    g_free(caught->identity);
    g_free(caught);
}

/* Only root may open map_files, and only a program is at exe. */
static struct file *open_through_process(const struct fleeting_mapping *mapping)
{
    g_autofree char *mapped =
        g_strdup_printf("/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
                        mapping->start, mapping->start + mapping->size);
    g_autofree char *rooted =
        g_strdup_printf("/proc/%" PRId32 "/root%s", mapping->pid, mapping->path);
    g_autofree char *program = g_strdup_printf("/proc/%" PRId32 "/exe", mapping->pid);
    g_autofree char *program_path = g_file_read_link(program, NULL);
    bool is_program = program_path && g_str_has_prefix(program_path, mapping->path);

    return file_open(mapped) ?: file_open(rooted) ?: is_program ? file_open(program) : NULL;
}

static bool is_on_device_of(const struct file *file, const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 && status.st_dev == file->status.st_dev;
}

/* An open file would make umount fail, except on the file systems that nobody unmounts. */
static bool can_stay_open(const struct file *file)
{
    return is_on_device_of(file, "/") || is_on_device_of(file, "/usr") ||
           is_on_device_of(file, "/tmp") || is_on_device_of(file, ".");
}

/* What has just been written may be written over as soon, as when builds are tried in turn. */
static bool is_fresh(const struct file *file)
{
    return file->status.st_size <= LARGEST_FRESH_COPY &&
           time(NULL) - file->status.st_ctime < FRESH_S;
}

/* The copy keeps the status of the original. */
static bool move_to_memory(struct file *file)
{
    int copy = file->status.st_size <= LARGEST_COPY ? memory_file((struct bytes){0}) : -1;
    bool is_copied = copy >= 0 && copy_fully(file->fd, copy, file->status.st_size) == 0;

    if (copy >= 0)
        close(is_copied ? file->fd : copy);
    if (is_copied) {
        file->fd = copy;
        file->is_transient = true;
    }
    return is_copied;
}

void fleeting_set_recording(bool is_recording)
{
    is_noticeable = is_recording;
}

void fleeting_spare_mount(struct file *file)
{
    static atomic_uint_fast64_t copied;

    if (!is_noticeable || copied > MOST_COPIED || can_stay_open(file))
        return;
    if (move_to_memory(file))
        copied += file->status.st_size;
}

/* Returns whether it had been caught already. */
static bool renew(const struct fleeting_mapping *mapping, const char *identity)
{
    pthread_mutex_lock(&lock);

    GList *link = all_caught.head;

    for (; link; link = link->next) {
        struct caught *caught = link->data;

        if (g_str_equal(caught->identity, identity) && g_str_equal(caught->path, mapping->path)) {
            caught->pid = mapping->pid;
            caught->needed_at = g_get_monotonic_time();
            g_queue_unlink(&all_caught, link);
            g_queue_push_head_link(&all_caught, link);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return link;
}

static void add(struct caught caught)
{
    pthread_mutex_lock(&lock);
    g_queue_push_head(&all_caught, g_memdup2(&caught, sizeof(caught)));
    all_copied += caught.copied;
    while (all_caught.length > MOST_FILES || all_copied > MOST_COPIED)
        release(all_caught.tail);
    pthread_mutex_unlock(&lock);
}

static char *identity_of(const struct file *file)
{
    GString *identity = g_string_new(NULL);

    file_identify(file, identity);
    return g_string_free(identity, false);
}

void fleeting_catch(const struct fleeting_mapping *mapping)
{
    struct file *ours = file_open(mapping->path), *theirs = open_through_process(mapping);
    g_autofree char *our_identity = identity_of(ours), *identity = identity_of(theirs ?: ours);
    bool is_ours = ours && g_str_equal(identity, our_identity);
    struct file *file = is_ours ? ours : theirs;
    bool stays_open = is_ours && can_stay_open(file) && !is_fresh(file);

    file_free(is_ours ? theirs : ours);
    if (!file || renew(mapping, identity) || !(stays_open || move_to_memory(file))) {
        file_free(file);
        return;
    }
    add((struct caught){.path = g_strdup(mapping->path),
                        .identity = g_steal_pointer(&identity),
                        .file = file,
                        .copied = stays_open ? 0 : file->status.st_size,
                        .pid = mapping->pid,
                        .needed_at = g_get_monotonic_time()});
}

void fleeting_release(bool all)
{
    int64_t now = g_get_monotonic_time();

    pthread_mutex_lock(&lock);
    for (GList *link = all_caught.head, *next; link; link = next) {
        struct caught *caught = link->data;

        next = link->next;
        if (kill(caught->pid, 0) == 0 || errno == EPERM)
            caught->needed_at = now;
        if (all || now - caught->needed_at > GRACE_US)
            release(link);
    }
    pthread_mutex_unlock(&lock);
}

GSList *fleeting_files(const char *path)
{
    GSList *files = NULL;

    pthread_mutex_lock(&lock);
    for (GList *link = all_caught.tail; link; link = link->prev) {
        const struct caught *caught = link->data;
        struct file *file =
            g_str_equal(caught->path, path) ? file_adopt(file_reopen(caught->file), path) : NULL;

        if (file) {
            file->status = caught->file->status;
            files = g_slist_prepend(files, file);
        }
    }
    pthread_mutex_unlock(&lock);
    return files;
}
