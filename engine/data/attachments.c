#include "data/attachments.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/copy.h"
#include "base/write.h"
#include "data/decoder.h"

#define ATTACHMENTS_MAGIC UINT64_C(0x3153454c49465350) /* "PSFILES1" */
#define LARGEST_ATTACHMENT (UINT64_C(4) << 30)

enum {
    FOOTER_SIZE = 3 * sizeof(uint64_t),
    LARGEST_LIST = 64 << 20,
    PIECE_SIZE = 1 << 20,
    BEST_RATIO = 2000, /* far beyond any real file of over a piece */
    FASTEST_LEVEL = 1,
};

struct attachments {
    int fd;
    GHashTable *by_name;
};

static bool read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return TEMP_FAILURE_RETRY(pread(fd, buffer, size, offset)) == (ssize_t)size;
}

static GHashTable *parse_list(struct cursor list, uint64_t offset, uint64_t end)
{
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    while (cursor_left(&list)) {
        struct attachment attachment = {.offset = offset, .packed_size = cursor_u64(&list)};

        attachment.size = cursor_u64(&list);
        attachment.checksum = cursor_u32(&list);

        const char *name = cursor_string(&list);

        if (list.overrun || attachment.packed_size > end - offset)
            break;
        g_hash_table_replace(by_name, g_strdup(name), g_memdup2(&attachment, sizeof(attachment)));
        offset += attachment.packed_size;
    }
    return by_name;
}

struct attachments *attachments_read(int fd, uint64_t size, bool swap)
{
    uint8_t footer[FOOTER_SIZE];

    if (size < FOOTER_SIZE || !read_at(fd, footer, FOOTER_SIZE, size - FOOTER_SIZE))
        return NULL;

    struct cursor cursor = cursor_over(footer, FOOTER_SIZE, swap);
    uint64_t contents_size = cursor_u64(&cursor), list_size = cursor_u64(&cursor);
    uint64_t list_at = size - FOOTER_SIZE - list_size;

    if (cursor_u64(&cursor) != ATTACHMENTS_MAGIC ||
        list_size > MIN(size - FOOTER_SIZE, LARGEST_LIST) || contents_size > list_at)
        return NULL;

    g_autofree uint8_t *list = g_malloc(list_size);

    if (!read_at(fd, list, list_size, list_at))
        return NULL;

    struct attachments attachments = {
        fcntl(fd, F_DUPFD_CLOEXEC, 0),
        parse_list(cursor_over(list, list_size, swap), list_at - contents_size, list_at)};

    return g_memdup2(&attachments, sizeof(attachments));
}

void attachments_free(struct attachments *attachments)
{
    if (!attachments)
        return;
    close(attachments->fd);
    g_hash_table_unref(attachments->by_name);
    g_free(attachments);
}

const struct attachment *attachments_find(const struct attachments *attachments, const char *name)
{
    return attachments ? g_hash_table_lookup(attachments->by_name, name) : NULL;
}

bool attachment_is_start_of(const struct attachment *attachment, int fd)
{
    g_autofree uint8_t *piece = g_malloc(PIECE_SIZE);
    uint32_t checksum = 0;

    if (!read_at(fd, piece, 1, attachment->size))
        return false;
    for (uint64_t at = 0, size; (size = MIN(PIECE_SIZE, attachment->size - at)); at += size) {
        if (!read_at(fd, piece, size, at))
            return false;
        checksum = libdeflate_crc32(checksum, piece, size);
    }
    return checksum == attachment->checksum;
}

static bool unpack(int from, const struct attachment *attachment, struct decoder *decoder, int to)
{
    g_autofree uint8_t *packed = g_malloc(PIECE_SIZE), *plain = g_malloc(PIECE_SIZE);
    struct cursor unread = {0};
    uint64_t taken = 0, given = 0;
    uint32_t checksum = 0;

    for (size_t size = 0; size || cursor_left(&unread) || taken < attachment->packed_size;) {
        if (!cursor_left(&unread)) {
            unread = cursor_over(packed, MIN(PIECE_SIZE, attachment->packed_size - taken), false);
            if (!read_at(from, packed, cursor_left(&unread), attachment->offset + taken))
                return false;
            taken += cursor_left(&unread);
        }
        size = PIECE_SIZE;
        if (!decoder_run(decoder, &unread, plain, &size) || size > attachment->size - given ||
            write_fully(to, plain, size, NULL) != 0)
            return false;
        given += size;
        checksum = libdeflate_crc32(checksum, plain, size);
    }
    return given == attachment->size && checksum == attachment->checksum;
}

int attachments_open(const struct attachments *attachments, const struct attachment *attachment)
{
    if (attachment->size >
        MIN(LARGEST_ATTACHMENT, PIECE_SIZE + attachment->packed_size * BEST_RATIO))
        return -1;

    int fd = memfd_create("perfscript", MFD_CLOEXEC);
    struct decoder *decoder = decoder_new(KIND_ZSTD);

    if (fd >= 0 && !(unpack(attachments->fd, attachment, decoder, fd) && !lseek(fd, 0, SEEK_SET))) {
        close(fd);
        fd = -1;
    }
    decoder_free(decoder);
    return fd;
}

struct attacher {
    int contents; /* -1 until there are any */
    uint64_t size;
    GByteArray *list;
    GHashTable *names;
};

struct attacher *attacher_new(void)
{
    struct attacher attacher = {-1, 0, g_byte_array_new(),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};

    return g_memdup2(&attacher, sizeof(attacher));
}

void attacher_free(struct attacher *attacher)
{
    if (attacher->contents >= 0)
        close(attacher->contents);
    g_byte_array_unref(attacher->list);
    g_hash_table_unref(attacher->names);
    g_free(attacher);
}

static bool succeeds(int failure, GError **error)
{
    return !failure || fail(error, "%s", g_strerror(failure));
}

static bool open_contents(struct attacher *attacher, GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "perfscript-XXXXXX", NULL);

    attacher->contents = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    return succeeds(attacher->contents < 0 || unlink(path) != 0 ? errno : 0, error);
}

/* Each piece is a frame of its own, which costs little and keeps no state. */
static bool pack(int from, int to, struct attachment *attachment, GError **error)
{
    size_t room = ZSTD_compressBound(PIECE_SIZE);
    g_autofree uint8_t *plain = g_malloc(PIECE_SIZE), *packed = g_malloc(room);
    ssize_t got;

    while ((got = TEMP_FAILURE_RETRY(pread(from, plain, PIECE_SIZE, attachment->size))) > 0) {
        size_t size = ZSTD_compress(packed, room, plain, got, FASTEST_LEVEL);

        if (!succeeds(ZSTD_isError(size) ? ENOMEM : write_fully(to, packed, size, NULL), error))
            return false;
        attachment->packed_size += size;
        attachment->size += got;
        attachment->checksum = libdeflate_crc32(attachment->checksum, plain, got);
        if (attachment->size > LARGEST_ATTACHMENT)
            return succeeds(EFBIG, error);
    }
    return succeeds(got ? errno : 0, error);
}

static void append_word(GByteArray *bytes, uint64_t word)
{
    g_byte_array_append(bytes, (uint8_t *)&word, sizeof(word));
}

bool attacher_add(struct attacher *attacher, const char *name, int fd, GError **error)
{
    struct attachment attachment = {0};

    if (attacher->contents < 0 && !open_contents(attacher, error))
        return false;
    if (!pack(fd, attacher->contents, &attachment, error)) {
        if (ftruncate(attacher->contents, attacher->size) != 0)
            errno = 0; /* it only gives the space back */
        lseek(attacher->contents, attacher->size, SEEK_SET);
        return false;
    }
    attacher->size += attachment.packed_size;
    append_word(attacher->list, attachment.packed_size);
    append_word(attacher->list, attachment.size);
    g_byte_array_append(attacher->list, (uint8_t *)&attachment.checksum, sizeof(uint32_t));
    g_byte_array_append(attacher->list, (const uint8_t *)name, strlen(name) + 1);
    g_hash_table_add(attacher->names, g_strdup(name));
    return true;
}

bool attacher_has(const struct attacher *attacher, const char *name)
{
    return g_hash_table_contains(attacher->names, name);
}

bool attacher_write(struct attacher *attacher, int fd, GError **error)
{
    GByteArray *list = attacher->list;
    uint64_t list_size = list->len;

    if (!list_size)
        return true;
    append_word(list, attacher->size);
    append_word(list, list_size);
    append_word(list, ATTACHMENTS_MAGIC);
    return succeeds(copy_fully(attacher->contents, fd, attacher->size)
                        ?: write_fully(fd, list->data, list->len, NULL),
                    error);
}
