/* The files within a zip archive, and those that a recording carries. */
#include <unistd.h>

#include "symbols/zip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file *file = file_adopt(memory_file((struct bytes){data, size}), "input");
    struct attachments *attachments = attachments_read(file->fd, size, false);
    const struct attachment *attachment = attachments_find(attachments, "map");
    int content = attachment ? attachments_open(attachments, attachment) : -1;

    if (attachment)
        attachment_is_start_of(attachment, file->fd);
    if (content >= 0)
        close(content);
    attachments_free(attachments);
    file_unzip(file, size / 4);
    file_free(file);
    return 0;
}
