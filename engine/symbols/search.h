/* Looking for the files that a mapping came from, refusing the wrong ones, and keeping a trail. */
#pragma once

#include "symbols/elf_file.h"

struct search {
    const struct symbol_options *options;
    const struct header *header;
    GArray *attempts; /* of struct attempt */
    char *problem;    /* a warning, if a file was refused and none took its place */

    /* Of a program or a library, once locate_file() knows them. */
    char *container; /* the root of its live process, if that is not ours; or NULL */
    struct build_id
        filed_as; /* the id under which the recorder saved it, if not the recorded one */
};

struct search *search_new(const struct symbol_options *options, const struct header *header);
void search_free(struct search *search);

/* Opens a file and notes the attempt. One that is opened must then be accepted or refused. */
struct file *search_open(struct search *search, const char *role, const char *path);

/* The same for a file that the recording carries. It notes nothing if there is none. */
struct file *search_open_attached(struct search *search, const char *role, const char *name);

/* Notes a place that is of no use, without opening it. */
void search_skip(struct search *search, const char *role, const char *path, const char *why);

struct attempt *search_last(struct search *search);

/* Whether any file was accepted. */
bool search_has_found(const struct search *search);

/* Returns file. Takes symfs_path over. */
struct file *search_accept(struct search *search, struct file *file, char *symfs_path);

/* Frees file and returns NULL. */
struct file *search_refuse(struct search *search, struct file *file, const char *why);

/* Sets the problem, unless there is one already. */
void search_complain(struct search *search, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The path under --symfs. The caller frees this and the next four. */
char *search_rooted(const struct search *search, const char *path);

/* The folder of perf's build-id cache. */
char *cache_folder(const struct symbol_options *options);

/* Where that would keep a file called name; and the same under any --symfs, or in a recording. */
char *search_cached(const struct search *search, const struct build_id *id, const char *name);
char *symfs_cached(const struct build_id *id, const char *name);

/*
 * What is not saved under a build-id that its mapping states is saved under an id that the
 * recording carries by this name. mmap is that of a file, or NULL for the kallsyms of the recorded
 * boot.
 */
char *filed_id_name(const struct mmap_record *mmap);
struct build_id search_filed_id(const struct search *search, const struct mmap_record *mmap);

/* search_open() of a cached file, or of the recording's own copy of it. */
struct file *search_open_cached(struct search *search, const char *role, const struct build_id *id,
                                const char *name);

/* Whether this machine's paths, inodes and processes are the ones that the recording means. */
bool search_is_at_home(const struct search *search);

/* Whether this machine runs the release that was recorded. False if that is not known. */
bool search_is_same_release(const struct search *search);
