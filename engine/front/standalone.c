/*
 * What perfscript-standalone adds to the program. Its packed files appear in a folder that does not
 * exist, since the linker sends the four calls by which Lua reaches files through here. So the rest
 * of the code finds them as it finds installed ones.
 */
#include <dirent.h>
#include <errno.h>
#include <nss.h>
#include <sys/stat.h>

#include "front/packed.h"
#include "host/host.h"

#define FOLDER "/(perfscript)"

/* See --wrap in ld(1). */
#define WRAP(function)                                                 \
    __typeof__(function) real_##function __asm__("__real_" #function), \
        packed_##function __asm__("__wrap_" #function)

WRAP(fopen64);
WRAP(stat);
WRAP(realpath);
WRAP(scandir);

static bool is_inside(const char *path)
{
    return path && g_str_has_prefix(path, FOLDER "/");
}

/* What follows "PATH/" in the file's own path, or NULL. */
static const char *name_below(const struct packed_file *file, const char *path)
{
    const char *folder = path + strlen(FOLDER);
    size_t length = strlen(folder);

    return g_str_has_prefix(file->name, folder) && file->name[length] == '/'
               ? file->name + length + 1
               : NULL;
}

static const struct packed_file *file_at(const char *path)
{
    for (const struct packed_file *file = packed_files; file->name; file++)
        if (strcmp(file->name, path + strlen(FOLDER)) == 0)
            return file;
    errno = ENOENT;
    return NULL;
}

static bool is_folder(const char *path)
{
    for (const struct packed_file *file = packed_files; file->name; file++)
        if (name_below(file, path))
            return true;
    return false;
}

FILE *packed_fopen64(const char *path, const char *mode)
{
    if (!is_inside(path))
        return real_fopen64(path, mode);

    const struct packed_file *file = file_at(path);

    return file ? fmemopen((void *)file->bytes, file->size, "r") : NULL;
}

int packed_stat(const char *path, struct stat *status)
{
    if (!is_inside(path))
        return real_stat(path, status);

    const struct packed_file *file = file_at(path);

    *status = (struct stat){.st_mode = file ? S_IFREG : S_IFDIR, .st_size = file ? file->size : 0};
    return file || is_folder(path) ? 0 : -1;
}

char *packed_realpath(const char *path, char *resolved)
{
    if (!is_inside(path))
        return real_realpath(path, resolved);
    if (!file_at(path) && !is_folder(path))
        return NULL;
    return resolved ? memcpy(resolved, path, strlen(path) + 1) : strdup(path);
}

/* A packed folder lists only its files, unfiltered and unsorted. */
int packed_scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
                   int (*compare)(const struct dirent **, const struct dirent **))
{
    if (!is_inside(path))
        return real_scandir(path, entries, filter, compare);

    g_autoptr(GPtrArray) found = g_ptr_array_new();
    gsize count;

    for (const struct packed_file *file = packed_files; file->name; file++) {
        const char *name = name_below(file, path);

        if (!name || strchr(name, '/'))
            continue;

        struct dirent *entry = g_new0(struct dirent, 1);

        g_strlcpy(entry->d_name, name, sizeof(entry->d_name));
        g_ptr_array_add(found, entry);
    }
    *entries = (struct dirent **)g_ptr_array_steal(found, &count);
    return (int)count;
}

/* The machine's libraries were built for another C library than ours, and would crash with it. */
void *refuse_library(const char *path, int flags) __asm__("__wrap_dlopen");
const char *explain_refusal(void) __asm__("__wrap_dlerror");

void *refuse_library(const char *path G_GNUC_UNUSED, int flags G_GNUC_UNUSED)
{
    return NULL;
}

const char *explain_refusal(void)
{
    return "perfscript-standalone cannot load libraries";
}

__attribute__((constructor)) static void stand_alone(void)
{
    host_lua_folder = FOLDER;
    __nss_configure_lookup("passwd", "files"); /* the other sources of users are libraries too */
}
