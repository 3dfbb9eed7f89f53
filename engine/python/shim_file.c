#include "python/shim_file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "shim/journal.h"

enum {
    FOLDER_MODE = 0755,
    FILE_MODE = 0644,
    DIGEST_LENGTH = 16,
};

typedef bool (*status_test)(const struct stat *status);

static bool holds_from_root(const char *path, status_test test)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;

    return stat(path, &status) == 0 && test(&status) &&
           (strcmp(parent, path) == 0 || holds_from_root(parent, test));
}

static bool is_public(const struct stat *status)
{
    return status->st_mode & (S_ISDIR(status->st_mode) ? S_IXOTH : S_IROTH);
}

static bool is_guarded(const struct stat *status)
{
    return (status->st_uid == 0 || status->st_uid == geteuid()) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* LD_PRELOAD splits at spaces and colons, and expands what follows a dollar. */
static bool can_be_preloaded(const char *path)
{
    struct statvfs mount;

    return !strpbrk(path, " :$") && statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOEXEC);
}

/* Only root's command can become another user: a setuid program drops LD_PRELOAD. */
static bool serves_the_command(const char *path)
{
    return can_be_preloaded(path) && (geteuid() != 0 || holds_from_root(path, is_public));
}

/* The folder's path without links, unless another user could change what is in it. */
static char *make_guarded_folder(const char *path)
{
    g_autofree char *real = realpath(path, NULL);

    if (!real) {
        g_autofree char *above = g_path_get_dirname(path), *name = g_path_get_basename(path);
        g_autofree char *parent = make_guarded_folder(above);

        if (!parent)
            return NULL;
        real = g_build_filename(parent, name, NULL);
        if (mkdir(real, FOLDER_MODE) == 0)
            chmod(real, FOLDER_MODE); /* whatever the umask */
    }
    return holds_from_root(real, is_guarded) ? g_steal_pointer(&real) : NULL;
}

static bool has_bytes(const char *path, const char *bytes, size_t size)
{
    g_autofree char *found = NULL;
    gsize found_size;

    return holds_from_root(path, is_guarded) &&
           g_file_get_contents(path, &found, &found_size, NULL) && found_size == size &&
           memcmp(found, bytes, size) == 0;
}

/* Each version of the shim has its own name, since an earlier command may still need its copy. */
static char *copy_below(const char *base, const char *bytes, size_t size)
{
    g_autofree char *wanted = g_build_filename(base, "perfscript", NULL);
    g_autofree char *folder = make_guarded_folder(wanted);

    if (!folder || !serves_the_command(folder))
        return NULL;

    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, bytes, size);
    g_autofree char *path = g_strdup_printf("%s/" SHIM_FILE ".%.*s", folder, DIGEST_LENGTH, digest);

    if (!has_bytes(path, bytes, size) &&
        !g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_CONSISTENT, FILE_MODE,
                                  NULL))
        return NULL;
    chmod(path, FILE_MODE); /* whatever the umask */
    return has_bytes(path, bytes, size) ? g_steal_pointer(&path) : NULL;
}

char *shim_file_for_loader(const char *original, const char *bytes, size_t size, GError **error)
{
    if (serves_the_command(original) && holds_from_root(original, is_guarded))
        return g_strdup(original);

    bool is_root = geteuid() == 0;
    const char *bases[] = {
        is_root ? "/var/cache" : g_get_user_cache_dir(),
        is_root ? "/run" : g_getenv("XDG_RUNTIME_DIR"),
        g_getenv("XDG_CACHE_HOME"),
    };

    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        char *copy = bases[i] && *bases[i] == '/' ? copy_below(bases[i], bytes, size) : NULL;

        if (copy)
            return copy;
    }
    if (can_be_preloaded(original))
        return g_strdup(original); /* it is as safe as the program beside it */
    fail(error, "there is no folder for the shim (set XDG_CACHE_HOME to one that only you can "
                "write, outside /tmp)");
    return NULL;
}
