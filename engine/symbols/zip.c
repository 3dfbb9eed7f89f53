#include "symbols/zip.h"

#include <unistd.h>

enum {
    DIRECTORY_ENTRY = 0x02014b50,
    DIRECTORY_END = 0x06054b50,
    DIRECTORY_END_SIZE = 22,
    METHOD_STORED = 0,
};

bool is_zip_path(const char *path)
{
    return g_str_has_suffix(path, ".apk") || g_str_has_suffix(path, ".zip") ||
           g_str_has_suffix(path, ".jar");
}

static struct cursor cursor_at(struct bytes archive, uint64_t offset)
{
    struct cursor cursor = cursor_over(archive.data, archive.size, G_BYTE_ORDER == G_BIG_ENDIAN);

    cursor_take(&cursor, offset);
    return cursor;
}

/* Only a comment may follow the record that says where it is. */
static struct cursor find_directory(struct bytes archive)
{
    for (size_t back = DIRECTORY_END_SIZE;
         back <= MIN(archive.size, DIRECTORY_END_SIZE + UINT16_MAX); back++) {
        struct cursor end = cursor_at(archive, archive.size - back);

        if (cursor_u32(&end) == DIRECTORY_END) {
            cursor_take(&end, 12); /* disks, counts and size */
            return cursor_at(archive, cursor_u32(&end));
        }
    }
    return (struct cursor){0};
}

/* A member's own header is padded to align it, so its length is not the directory's. */
static struct bytes content_at(struct bytes archive, uint64_t header_offset, uint64_t size)
{
    struct cursor header = cursor_at(archive, header_offset + 26); /* its two lengths */
    size_t name_size = cursor_u16(&header), extra_size = cursor_u16(&header);

    cursor_take(&header, name_size + extra_size);
    return cursor_bytes(&header, size);
}

static struct bytes member_around(struct bytes archive, uint64_t offset)
{
    for (struct cursor entry = find_directory(archive); cursor_u32(&entry) == DIRECTORY_ENTRY;) {
        cursor_take(&entry, 6); /* versions and flags */

        unsigned method = cursor_u16(&entry);

        cursor_take(&entry, 12); /* time, checksum and compressed size */

        uint32_t size = cursor_u32(&entry);
        size_t texts_size = 0;

        for (int i = 0; i < 3; i++)
            texts_size += cursor_u16(&entry);
        cursor_take(&entry, 8); /* disk and attributes */

        struct bytes content = content_at(archive, cursor_u32(&entry), size);

        if (method == METHOD_STORED && content.size &&
            offset - (content.data - archive.data) < content.size)
            return content;
        cursor_take(&entry, texts_size);
    }
    return (struct bytes){0};
}

bool file_unzip(struct file *file, uint64_t offset)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file->fd, false, NULL);
    struct bytes archive = mapped ? bytes_of_mapping(mapped) : (struct bytes){0};
    struct bytes member = member_around(archive, offset);

    if (!member.size)
        return false;
    file->member_offset = member.data - archive.data;
    return file_replace(file, member);
}
