#include "data/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/write.h"
#include "data/decoder.h"

enum {
    PIPE_SIZE = 1 << 20,
    GROWTH_POLL_MS = 20,
};

struct packed_input {
    struct input input;
    struct decoder *decoder;
    struct cursor unread;
    bool has_more_output, is_damaged;
    uint8_t buffer[128 << 10];
};

static bool adopt(struct input *input, int fd, GError **error)
{
    struct stat status;

    *input = (struct input){.fd = fd, .end = UINT64_MAX};
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail(error, "%s", g_strerror(errno));
    if (isatty(fd))
        return fail(error, "is a terminal, not a recording");
    input->is_file = S_ISREG(status.st_mode);
    if (input->is_file) {
        input->size = input->end = status.st_size;
        input->modified = status.st_mtime;
        input->owner = status.st_uid;
    } else {
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* fewer wake-ups, where it is allowed */
    }
    return true;
}

bool input_open(struct input *input, const char *path, GError **error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer, deaf to Ctrl-C. */
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    return adopt(input, fd, error);
}

void input_close(struct input *input)
{
    if (input->packed) {
        input_close(&input->packed->input);
        decoder_free(input->packed->decoder);
        g_clear_pointer(&input->packed, g_free);
    }
    if (input->fd >= 0)
        close(input->fd);
    input->fd = -1;
}

bool input_unpack(struct input *input, enum file_kind kind, struct bytes start)
{
    struct decoder *decoder = input->packed ? NULL : decoder_new(kind);

    if (!decoder)
        return false;

    struct packed_input *packed = g_new0(struct packed_input, 1);

    packed->input = *input;
    packed->decoder = decoder;
    packed->unread = cursor_over(memcpy(packed->buffer, start.data, start.size), start.size, false);
    *input = (struct input){.fd = -1, .end = UINT64_MAX, .packed = packed};
    return true;
}

bool input_is_cut(const struct input *input)
{
    return input->packed && !decoder_is_whole(input->packed->decoder);
}

static enum read_status read_packed(struct packed_input *packed, void *buffer, size_t *size,
                                    int timeout_ms, GError **error)
{
    size_t room = *size;

    for (*size = 0; !*size && !packed->is_damaged;) {
        if (!cursor_left(&packed->unread) && !packed->has_more_output) {
            size_t got = sizeof(packed->buffer);
            enum read_status status =
                input_read(&packed->input, packed->buffer, &got, timeout_ms, error);

            if (status != READ_OK)
                return status;
            packed->unread = cursor_over(packed->buffer, got, false);
        }
        *size = room;
        packed->is_damaged = !decoder_run(packed->decoder, &packed->unread, buffer, size);
        packed->has_more_output = *size == room;
    }
    if (!packed->is_damaged)
        return READ_OK;
    *size = 0;
    fail(error, "its compression is damaged, at or before offset %" G_GUINT64_FORMAT,
         packed->input.offset - cursor_left(&packed->unread));
    return READ_FAILED;
}

static bool has_grown(struct input *input)
{
    struct stat status;

    if (fstat(input->fd, &status) == 0)
        input->end = status.st_size;
    return input->offset < input->end;
}

/* Returns whether there is more to read, or will never be. */
static bool await_growth(struct input *input, int timeout_ms)
{
    struct pollfd finished = {.fd = input->finished, .events = POLLIN};

    if (input->offset < input->end || has_grown(input))
        return true;
    input->is_growing = poll(&finished, 1, MIN(timeout_ms, GROWTH_POLL_MS)) <= 0;
    return has_grown(input) || !input->is_growing;
}

enum read_status input_read(struct input *input, void *buffer, size_t *size, int timeout_ms,
                            GError **error)
{
    if (input->packed) {
        enum read_status status = read_packed(input->packed, buffer, size, timeout_ms, error);

        input->offset += *size;
        return status;
    }
    if (input->is_growing && !await_growth(input, timeout_ms)) {
        *size = 0;
        return READ_SILENT;
    }

    size_t wanted = MIN(*size, input->end - MIN(input->offset, input->end));
    struct pollfd ready = {.fd = input->fd, .events = POLLIN};

    *size = 0;
    if (!wanted)
        return READ_END;
    if (!input->is_file && poll(&ready, 1, timeout_ms) <= 0)
        return READ_SILENT;

    ssize_t got = input->is_file ? pread(input->fd, buffer, wanted, (off_t)input->offset)
                                 : read(input->fd, buffer, wanted);

    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return READ_SILENT;
    if (got < 0 || (got == 0 && input->is_file)) {
        fail(error, "cannot read at offset %" G_GUINT64_FORMAT ": %s", input->offset,
             got ? g_strerror(errno) : "the file shrank while it was being read");
        return READ_FAILED;
    }
    *size = got;
    input->offset += got;
    return got ? READ_OK : READ_END;
}

bool input_read_fully(struct input *input, void *buffer, size_t *size, GError **error)
{
    size_t wanted = *size;

    for (*size = 0; *size < wanted;) {
        size_t got = wanted - *size;
        enum read_status status =
            input_read(input, (char *)buffer + *size, &got, INTERRUPT_POLL_MS, error);

        if (status == READ_END || status == READ_FAILED)
            return status == READ_END;
        if (status == READ_SILENT && interrupted())
            return fail(error, "interrupted");
        *size += got;
    }
    return true;
}

static bool spool(int copy, const uint8_t *data, size_t size, GError **error)
{
    int failure = write_fully(copy, data, size, NULL);

    return !failure || fail(error, "cannot make a seekable copy in %s ($TMPDIR): %s",
                            g_get_tmp_dir(), g_strerror(failure));
}

bool input_spool(struct input *input, struct bytes start, GError **error)
{
    g_autofree char *path = NULL;
    g_autofree uint8_t *buffer = g_malloc(PIPE_SIZE);
    int copy = g_file_open_tmp("perfscript-XXXXXX", &path, error);

    if (copy < 0)
        return false;
    unlink(path);

    bool ok = spool(copy, start.data, start.size, error);

    for (size_t size = PIPE_SIZE; ok && size == PIPE_SIZE;)
        ok = interrupted() ? fail(error, "interrupted")
                           : input_read_fully(input, buffer, &size, error) &&
                                 spool(copy, buffer, size, error);
    input_close(input);
    ok = ok && adopt(input, copy, error);
    input->fd = copy;
    return ok;
}
