/*
 * Files that a recording carries with it. They follow its last section, where perf never looks:
 *
 *     the content of each, as a zstd stream
 *     for each: u64 packed size, u64 size, u32 CRC-32 of the content, name and its terminator
 *     u64 size of the contents, u64 size of that list, u64 ATTACHMENTS_MAGIC
 *
 * Numbers are in the recording's byte order.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct attachment {
    uint64_t offset, packed_size, size;
    uint32_t checksum;
};

/* Reading. Any thread may ask. */

struct attachments;

/* Those at the end of a file of this size, or NULL. It keeps a descriptor of its own. */
struct attachments *attachments_read(int fd, uint64_t size, bool swap);
void attachments_free(struct attachments *attachments);

/* attachments may be NULL. */
const struct attachment *attachments_find(const struct attachments *attachments, const char *name);

/* Whether a file is one that was attached, and has grown since. */
bool attachment_is_start_of(const struct attachment *attachment, int fd);

/* A descriptor of its content for the caller to close; -1 if that is damaged. */
int attachments_open(const struct attachments *attachments, const struct attachment *attachment);

/* Writing. They wait in a temporary file until the recording is complete. */

struct attacher;

struct attacher *attacher_new(void);
void attacher_free(struct attacher *attacher);

/* Adds what fd holds, up to a limit. */
bool attacher_add(struct attacher *attacher, const char *name, int fd, GError **error);
bool attacher_has(const struct attacher *attacher, const char *name);

/* Writes them all at fd's position, and nothing if there are none. */
bool attacher_write(struct attacher *attacher, int fd, GError **error);
