#include "symbols/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/unpack.h"

enum {
    MOST_KEPT = 128,
    USUAL_STRING_SIZE = 256,
    FIRST_BUFFER_SIZE = 64 << 10,
    LAST_BUFFER_SIZE = 256 << 20, /* a line or record that does not fit ends the parse */
};

static atomic_uint_fast64_t files_opened;

uint64_t binaries_opened(void)
{
    return files_opened;
}

/* Merely opening a device can have effects, so look first; and again, in case it was swapped. */
static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    if (S_ISREG(status->st_mode)) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

        if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
            return fd;
        close(fd);
    }
    errno = EINVAL;
    return -1;
}

struct file *file_open(const char *path)
{
    struct file file = {0};

    file.fd = open_regular(path, &file.status);
    if (file.fd < 0)
        return NULL;
    files_opened++;
    file.path = g_strdup(path);
    return g_memdup2(&file, sizeof(file));
}

struct file *file_adopt(int fd, const char *label)
{
    struct file file = {.fd = fd, .is_transient = true};

    if (fd < 0)
        return NULL;
    fstat(fd, &file.status);
    file.path = g_strdup(label);
    return g_memdup2(&file, sizeof(file));
}

const char *file_failure(int error)
{
    return error == ENOENT || error == ENOTDIR ? "missing"
           : error == EINVAL                   ? "not a regular file"
                                               : g_strerror(error);
}

void file_free(struct file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file);
}

int memory_file(struct bytes bytes)
{
    int fd = memfd_create("perfscript", MFD_CLOEXEC);

    if (fd < 0 || pwrite(fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size)
        return fd;
    close(fd);
    return -1;
}

bool file_replace(struct file *file, struct bytes content)
{
    close(file->fd);
    file->fd = memory_file(content);
    file->is_transient = true;
    return file->fd >= 0;
}

static bool unpack_as(struct file *file, enum packing packing)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file->fd, false, NULL);
    g_autoptr(GBytes) plain = mapped ? unpack(packing, bytes_of_mapping(mapped), 0) : NULL;

    return plain && file_replace(file, (struct bytes){g_bytes_get_data(plain, NULL),
                                                      g_bytes_get_size(plain)});
}

bool file_unpack(struct file *file)
{
    return g_str_has_suffix(file->path, ".xz")    ? unpack_as(file, PACKING_XZ)
           : g_str_has_suffix(file->path, ".zst") ? unpack_as(file, PACKING_ZSTD)
           : g_str_has_suffix(file->path, ".gz")  ? unpack_as(file, PACKING_GZIP)
                                                  : true;
}

void file_rest(struct file *file)
{
    if (file && !file->is_transient && file->fd >= 0) {
        close(file->fd);
        file->fd = -1;
    }
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return is_same_inode(a, b) && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool file_is_behind_link(const struct file *file)
{
    struct stat status;

    return lstat(file->path, &status) != 0 || !is_same_inode(&status, &file->status);
}

bool file_is_overwritten(const struct file *file)
{
    struct stat now;

    return file && stat(file->path, &now) == 0 && is_same_inode(&now, &file->status) &&
           !is_unchanged(&now, &file->status);
}

int file_reopen(const struct file *file)
{
    if (!file)
        return -1;
    if (file->fd >= 0)
        return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

    struct stat status;
    int fd = open_regular(file->path, &status);

    if (fd < 0 || is_unchanged(&status, &file->status))
        return fd;
    close(fd);
    return -1;
}

struct file *file_keep(const struct file *file)
{
    static atomic_uint_fast64_t count;
    struct file kept = {.fd = count++ < MOST_KEPT ? file_reopen(file) : -1};

    if (kept.fd < 0)
        return NULL;
    fstat(kept.fd, &kept.status);
    return g_memdup2(&kept, sizeof(kept));
}

char *file_string_at(const struct file *file, uint64_t offset)
{
    g_autofree char *text = NULL;
    struct stat now;

    for (ssize_t size = USUAL_STRING_SIZE, got = 0; !got || !memchr(text, '\0', got); size *= 2) {
        text = g_realloc(text, size);
        got = TEMP_FAILURE_RETRY(pread(file->fd, text, size, offset));
        if (got <= 0 || fstat(file->fd, &now) != 0 || !is_unchanged(&now, &file->status))
            return NULL;
    }
    return g_strdup(text);
}

void file_identify(const struct file *file, GString *key)
{
    if (!file) {
        g_string_append(key, "-\n");
        return;
    }

    g_string_append_printf(key, "%" PRIx64 " ", file->member_offset);
    /* Many recordings may carry the same one. */
    if (file->attachment.packed_size) {
        g_string_append_printf(key, "%s %" PRIx64 " %" PRIx32 "\n", file->path,
                               file->attachment.size, file->attachment.checksum);
        return;
    }

    const struct stat *status = &file->status;

    g_string_append_printf(key, "%jx %jx %jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
                           (uintmax_t)status->st_size);
    /* Files of /proc have no size, and times that mean nothing. */
    if (status->st_size)
        g_string_append_printf(key, " %jx.%lx", (uintmax_t)status->st_mtim.tv_sec,
                               status->st_mtim.tv_nsec);
    g_string_append_c(key, '\n');
}

uint64_t file_parse(const struct file *file, uint64_t offset, file_parser parse, void *context)
{
    size_t capacity = FIRST_BUFFER_SIZE, held = 0;
    g_autofree uint8_t *buffer = g_malloc(capacity);
    ssize_t got;

    if (offset && lseek(file->fd, offset, SEEK_SET) < 0)
        return offset;
    while ((got = TEMP_FAILURE_RETRY(read(file->fd, buffer + held, capacity - held))) > 0) {
        size_t used = parse(context, (struct bytes){buffer, held + got});

        offset += used;
        held = held + got - used;
        memmove(buffer, buffer + used, held);
        if (held == capacity && capacity < LAST_BUFFER_SIZE)
            buffer = g_realloc(buffer, capacity *= 2);
    }
    return offset;
}

/* All of a file whose lines end in carriage returns alone is one such line. */
void file_parse_last_line(const struct file *file, uint64_t offset, file_parser parse,
                          void *context)
{
    uint64_t size = file->status.st_size - MIN(offset, (uint64_t)file->status.st_size);
    int fd = size && size < LAST_BUFFER_SIZE ? file_reopen(file) : -1;

    if (fd < 0)
        return;

    g_autofree char *line = g_malloc0(size + 1);

    if (pread(fd, line, size, offset) == (ssize_t)size) {
        g_strdelimit(line, "\r", '\n')[size] = '\n';
        parse(context, (struct bytes){(uint8_t *)line, size + 1});
    }
    close(fd);
}

enum file_kind file_kind(const struct file *file)
{
    uint8_t start[FILE_KIND_BYTES];
    ssize_t size = pread(file->fd, start, sizeof(start), 0);

    return file_kind_of((struct bytes){start, MAX(size, 0)});
}

const char *file_why_not_text(const struct file *file)
{
    enum file_kind kind = file_kind(file);

    if (kind == KIND_TEXT || kind == KIND_EMPTY)
        return kind == KIND_EMPTY ? "it is empty" : NULL;

    g_autofree char *why =
        g_strdup_printf("it is %s, and must be plain text", file_kind_text(kind) ?: "binary");

    return g_intern_string(why);
}
