/*
 * The files that names are read from. Their paths come from recordings, so only regular files are
 * ever opened. A batch meets thousands, so a file can let go of its descriptor and get it back.
 */
#pragma once

#include <sys/stat.h>

#include "data/file_kind.h"
#include "symbols/binary.h"

struct file {
    char *path;
    int fd;                       /* or -1 */
    struct stat status;           /* when it was opened */
    bool is_transient;            /* the path will not give these bytes again, so fd stays open */
    uint64_t member_offset;       /* of its content within the archive at the path; else 0 */
    struct attachment attachment; /* of the recording that it came from; else zeros */
};

/* NULL with errno set, which file_failure() puts into words. */
struct file *file_open(const char *path);

/* One that no path leads to, with something to call it by. NULL if fd is -1. */
struct file *file_adopt(int fd, const char *label);

const char *file_failure(int error);
void file_free(struct file *file);

/* A descriptor of a copy of bytes, or -1. */
int memory_file(struct bytes bytes);

static inline struct bytes bytes_of_mapping(GMappedFile *mapped)
{
    return (struct bytes){(const uint8_t *)g_mapped_file_get_contents(mapped),
                          g_mapped_file_get_length(mapped)};
}

/* Makes a copy of these bytes its content. */
bool file_replace(struct file *file, struct bytes content);

/* If the name ends in .xz, .zst or .gz, replaces the content by what it unpacks to. */
bool file_unpack(struct file *file);

/* Closes the descriptor, unless the file is transient. */
void file_rest(struct file *file);

/* A new descriptor for the caller to close; -1 if the file is NULL, gone or changed. */
int file_reopen(const struct file *file);

/* A copy that stays open. NULL if the file is gone, or descriptors can no longer be spared. */
struct file *file_keep(const struct file *file);

/* Of a file that is open. The caller frees it. NULL if the file has been overwritten. */
char *file_string_at(const struct file *file, uint64_t offset);

/* Whether the last name of its path is a symbolic link. */
bool file_is_behind_link(const struct file *file);

/* Whether it was changed in place, so that a mapping of it is no longer safe. It may be NULL. */
bool file_is_overwritten(const struct file *file);

/* Appends what tells this file from any other, and from its other versions. It may be NULL. */
void file_identify(const struct file *file, GString *key);

/* Gets a buffer at a time. Returns how many bytes it used, and sees the rest again with more. */
typedef size_t (*file_parser)(void *context, struct bytes bytes);

/*
 * Parses a file that was just opened from an offset to its end, and returns the offset at which to
 * go on if it grows.
 */
uint64_t file_parse(const struct file *file, uint64_t offset, file_parser parse, void *context);

/* Gives a parser of lines what file_parse() left at that offset, as if it ended in a newline. */
void file_parse_last_line(const struct file *file, uint64_t offset, file_parser parse,
                          void *context);

enum file_kind file_kind(const struct file *file);

/* What is wrong with a file that should be plain text; NULL if it is. */
const char *file_why_not_text(const struct file *file);
