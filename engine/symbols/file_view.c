#include "symbols/file_view.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 4 << 10,
    MOST_READ_AT_ONCE = 512 << 10,
};

struct file_view {
    uint8_t *bytes;
    size_t size;

    /* Of one that is not read at once. */
    bool *has_block;
    int fd;
    uint64_t offset;
    struct timespec modified;
};

/* The memory is not the heap's, where the first touch would clear a whole huge page. */
static bool begin_lazily(struct file_view *view, int fd)
{
    void *room = mmap(NULL, view->size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (room == MAP_FAILED)
        return false;
    madvise(room, view->size, MADV_NOHUGEPAGE);
    view->bytes = room;
    view->has_block = g_new0(bool, view->size / BLOCK + 1);
    view->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return true;
}

static bool read_at_once(struct file_view *view, int fd)
{
    view->bytes = g_malloc(view->size);
    return pread(fd, view->bytes, view->size, (off_t)view->offset) == (ssize_t)view->size;
}

struct file_view *file_view_new(int fd, uint64_t offset, uint64_t size)
{
    struct file_view *view = g_new0(struct file_view, 1);
    struct stat status;

    if (fstat(fd, &status) != 0 || offset >= (uint64_t)status.st_size)
        return view;
    view->size = MIN(size, MIN(status.st_size - offset, UINT32_MAX));
    view->offset = offset;
    view->modified = status.st_mtim;
    if (!(view->size > MOST_READ_AT_ONCE ? begin_lazily : read_at_once)(view, fd))
        view->size = 0;
    return view;
}

struct file_view *file_view_of(struct bytes bytes)
{
    struct file_view view = {.bytes = g_memdup2(bytes.data, bytes.size), .size = bytes.size};

    return g_memdup2(&view, sizeof(view));
}

void file_view_free(struct file_view *view)
{
    if (view->has_block) {
        munmap(view->bytes, view->size);
        if (view->fd >= 0)
            close(view->fd);
    } else {
        g_free(view->bytes);
    }
    g_free(view->has_block);
    g_free(view);
}

static bool read_block(struct file_view *view, size_t block)
{
    size_t start = block * BLOCK, size = MIN(BLOCK, view->size - start);
    struct stat now;

    return view->has_block[block] = pread(view->fd, view->bytes + start, size,
                                          (off_t)(view->offset + start)) == (ssize_t)size &&
                                    fstat(view->fd, &now) == 0 &&
                                    now.st_mtim.tv_sec == view->modified.tv_sec &&
                                    now.st_mtim.tv_nsec == view->modified.tv_nsec;
}

struct bytes file_view_read(struct file_view *view, uint64_t offset, uint64_t size)
{
    if (offset >= view->size || size > view->size - offset)
        return (struct bytes){0};
    for (size_t block = offset / BLOCK; view->has_block && block * BLOCK < offset + size; block++)
        if (!view->has_block[block] && !read_block(view, block))
            return (struct bytes){0};
    return (struct bytes){view->bytes + offset, size};
}
