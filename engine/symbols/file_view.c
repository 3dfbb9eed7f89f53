#include "symbols/file_view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"

enum {
    BLOCK = 4 << 10,
    MOST_READ_AT_ONCE = 512 << 10,
};

struct file_view {
    struct bytes whole; /* has no data while only pieces have been read */
    struct arena memory;

    struct bytes *pieces; /* by the block that each starts with; or NULL */
    int fd;
    uint64_t offset;
    struct timespec modified;
};

static bool is_unchanged(const struct file_view *view)
{
    struct stat now;

    return fstat(view->fd, &now) == 0 && now.st_mtim.tv_sec == view->modified.tv_sec &&
           now.st_mtim.tv_nsec == view->modified.tv_nsec;
}

static struct bytes read_piece(struct file_view *view, uint64_t start, size_t size)
{
    uint8_t *room = arena_take(&view->memory, size);
    bool is_read = pread(view->fd, room, size, (off_t)(view->offset + start)) == (ssize_t)size &&
                   is_unchanged(view);

    return is_read ? (struct bytes){room, size} : (struct bytes){0};
}

struct file_view *file_view_new(int fd, uint64_t offset, uint64_t size)
{
    struct file_view *view = g_new0(struct file_view, 1);
    struct stat status;

    if (fstat(fd, &status) != 0 || offset >= (uint64_t)status.st_size)
        return view;
    view->whole.size = MIN(size, MIN(status.st_size - offset, UINT32_MAX));
    view->fd = fd;
    view->offset = offset;
    view->modified = status.st_mtim;
    if (view->whole.size <= MOST_READ_AT_ONCE) {
        view->whole = read_piece(view, 0, view->whole.size);
    } else {
        view->pieces = g_new0(struct bytes, view->whole.size / BLOCK + 1);
        view->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    }
    return view;
}

struct file_view *file_view_of(struct bytes bytes)
{
    struct file_view *view = g_new0(struct file_view, 1);

    if (bytes.size)
        view->whole = (struct bytes){
            memcpy(arena_take(&view->memory, bytes.size), bytes.data, bytes.size), bytes.size};
    return view;
}

void file_view_free(struct file_view *view)
{
    if (view->pieces && view->fd >= 0)
        close(view->fd);
    arena_clear(&view->memory);
    g_free(view->pieces);
    g_free(view);
}

struct bytes file_view_read(struct file_view *view, uint64_t offset, uint64_t size)
{
    if (offset >= view->whole.size || size > view->whole.size - offset)
        return (struct bytes){0};
    if (view->whole.data)
        return (struct bytes){view->whole.data + offset, size};

    struct bytes *piece = &view->pieces[offset / BLOCK];
    uint64_t start = offset / BLOCK * BLOCK, end = (offset + size) / BLOCK * BLOCK + BLOCK;

    if (!piece->data || start + piece->size < offset + size) {
        /* Pieces may overlap, so at some point the whole is less. */
        if (view->memory.total > view->whole.size) {
            view->whole = read_piece(view, 0, view->whole.size);
            return file_view_read(view, offset, size);
        }
        *piece = read_piece(view, start, MIN(end, view->whole.size) - start);
    }
    return piece->data ? (struct bytes){piece->data + (offset - start), size} : *piece;
}
