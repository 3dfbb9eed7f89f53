#include "record/catcher.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/worker.h"
#include "symbols/fleeting.h"

enum {
    RELEASE_INTERVAL_MS = 500
};

/* The queue is a pair of sockets, with one record in each packet. What does not fit is missed. */
struct catcher {
    int reading_end, writing_end;
    GThread *thread;
};

/* Returns false at the end of the queue. */
static bool catch_next(struct catcher *catcher)
{
    union {
        struct mapping_record mapping;
        char bytes[sizeof(struct mapping_record) + PATH_MAX + 1];
    } packet;
    const struct mapping_record *mapping = &packet.mapping;
    ssize_t size = read(catcher->reading_end, &packet, sizeof(packet) - 1);

    if (size <= 0)
        return false;
    packet.bytes[size] = '\0';
    fleeting_catch(&(struct fleeting_mapping){(int32_t)mapping->pid, mapping->start, mapping->size,
                                              mapping->path});
    return true;
}

static void *serve(void *data)
{
    struct catcher *catcher = data;
    struct pollfd queue = {.fd = catcher->reading_end, .events = POLLIN};
    int64_t release_at = 0;

    while (poll(&queue, 1, RELEASE_INTERVAL_MS) <= 0 ||
           (!(queue.revents & POLLHUP) && catch_next(catcher)))
        if (g_get_monotonic_time() >= release_at) {
            fleeting_release(false);
            release_at = g_get_monotonic_time() + RELEASE_INTERVAL_MS * G_TIME_SPAN_MILLISECOND;
        }
    fleeting_release(true);
    return NULL;
}

struct catcher *catcher_new(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
        return NULL;

    struct catcher *catcher = g_new(struct catcher, 1);

    catcher->reading_end = ends[0];
    catcher->writing_end = ends[1];
    catcher->thread = worker_start("catcher", serve, catcher);
    return catcher;
}

void catcher_free(struct catcher *catcher)
{
    close(catcher->writing_end);
    g_thread_join(catcher->thread);
    close(catcher->reading_end);
    g_free(catcher);
}

void catcher_add(struct catcher *catcher, const struct mapping_record *mapping)
{
    bool is_file = mapping->path[0] == '/' && mapping->path[1] != '/'; /* as "//anon" is not */

    if (is_file)
        send(catcher->writing_end, mapping, mapping->header.size, 0);
}
