/*
 * Where the recorder puts the files that it saves: in the build-id cache, in the recording, or in
 * both. Nothing here stops a recording: what cannot be saved becomes a warning.
 *
 * A file is held open and copied on another thread, so that one which is about to vanish need not
 * wait to be found while a large one is copied.
 */
#pragma once

#include "symbols/file.h"

struct store_options {
    const char *build_id_dir; /* NULL: the default */
    uint64_t cache_limit;     /* in bytes */
    bool uses_cache, is_standalone;
};

struct store;

/* For one thread at a time. */
struct store *store_new(const struct store_options *options);
void store_free(struct store *store);

const char *store_cache_folder(const struct store *store);
bool store_is_standalone(const struct store *store);

/* Whether there is anywhere to put a binary. The first call makes the cache. */
bool store_takes_binaries(struct store *store);

/* One file of a binary. */
struct item {
    const char *path; /* of the binary, as recorded */
    struct build_id id;
    const char *name; /* "elf", "debug" and so on */
};

/* The size of the cache's copy, or -1. */
int64_t store_cached_size(struct store *store, const struct item *item);

/* Into the cache and a standalone recording, or with the second only into that. file may be NULL.
 */
void store_save(struct store *store, const struct item *item, const struct file *file);
void store_save_if_standalone(struct store *store, const struct item *item,
                              const struct file *file);

/* Into the recording, whether or not it is standalone. */
void store_attach(struct store *store, const char *name, const struct file *file);

/* Frees the error, which may be NULL. */
void store_note_failure(struct store *store, const char *what, GError *error);

/* Waits for the copies, appends those for the finished recording, and says what was not saved. */
void store_finish(struct store *store, int fd, GPtrArray *warnings);
