/*
 * A part of a file that is read a block at a time, as it is asked for. Few of a compiler's
 * megabytes of unwind tables are ever wanted, and a mapping would crash us if the file were
 * overwritten.
 */
#pragma once

#include "base/cursor.h"

struct file_view;

/* Cut to what the file has. fd stays the caller's, and only a large view keeps a duplicate. */
struct file_view *file_view_new(int fd, uint64_t offset, uint64_t size);

/* Of a copy of bytes. */
struct file_view *file_view_of(struct bytes bytes);

void file_view_free(struct file_view *view);

/* Empty unless the view has all of it, and the file is as it was. Valid until the view is freed. */
struct bytes file_view_read(struct file_view *view, uint64_t offset, uint64_t size);
