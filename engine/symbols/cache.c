#include "symbols/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/draft.h"

enum {
    ROOM_FOR_THE_RECORDING = 256 << 20, /* which may be on the same disk */
    PRIVATE_FOLDER = 0700,
    PRIVATE_FILE = 0600,
};

/* A file that we added, now or in an earlier run. */
struct own_file {
    char *marker, *path;
    uint64_t size;
    time_t used;
};

struct cache {
    char *folder, *markers;
    uid_t owner;
    gid_t group;
    time_t started;
    uint64_t limit, size;
    GArray *own_files; /* the oldest last; NULL until something is added */
};

struct cache *cache_new(const char *folder, uint64_t limit)
{
    struct cache cache = {
        .folder = g_canonicalize_filename(folder, NULL), .started = time(NULL), .limit = limit};

    cache.markers = g_build_filename(cache.folder, ".perfscript", NULL);
    return g_memdup2(&cache, sizeof(cache));
}

void cache_free(struct cache *cache)
{
    g_clear_pointer(&cache->own_files, g_array_unref);
    g_free(cache->folder);
    g_free(cache->markers);
    g_free(cache);
}

/* Under sudo -E the cache is the caller's, who must be able to go on using it. */
static void give_to_owner(const struct cache *cache, const char *path)
{
    if (lchown(path, cache->owner, cache->group) != 0)
        errno = 0; /* then it is ours, and so is the cache */
}

static bool make_folder(const struct cache *cache, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);

    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    if (!make_folder(cache, parent) || (mkdir(path, PRIVATE_FOLDER) != 0 && errno != EEXIST))
        return false;
    give_to_owner(cache, path);
    return true;
}

/* It is its owner's, or if it is not there yet, that of the folder around it. */
bool cache_open(struct cache *cache, GError **error)
{
    g_autofree char *nearest = g_strdup(cache->folder);
    struct stat link, status;

    for (char *slash; lstat(nearest, &link) != 0 && (slash = strrchr(nearest, '/'));)
        slash[slash == nearest && slash[1]] = '\0';
    if (stat(nearest, &status) != 0)
        return fail_at(error, cache->folder);
    if (is_other_user(link.st_uid) || is_other_user(status.st_uid))
        return fail(error, "%s belongs to another user", nearest);
    cache->owner = status.st_uid;
    cache->group = status.st_gid;
    return (make_folder(cache, cache->markers) && access(cache->folder, W_OK) == 0) ||
           fail_at(error, cache->folder);
}

static char *link_of(const struct cache *cache, const char *id)
{
    return g_strdup_printf("%s/.build-id/%.2s/%s", cache->folder, id, id + 2);
}

static char *file_of(const struct cache *cache, const char *id, const char *name)
{
    g_autofree char *link = link_of(cache, id);

    return g_build_filename(link, name, NULL);
}

static char *marker_of(const struct cache *cache, const char *id, const char *name)
{
    return g_strdup_printf("%s/%s-%s", cache->markers, id, name);
}

int64_t cache_use(struct cache *cache, const struct build_id *id, const char *name)
{
    g_autofree char *text = build_id_text(id);
    g_autofree char *path = file_of(cache, text, name), *marker = marker_of(cache, text, name);
    struct stat status;

    if (stat(path, &status) != 0)
        return -1;
    utimensat(AT_FDCWD, marker, NULL, 0);
    return status.st_size;
}

static void own_file_clear(void *data)
{
    struct own_file *file = data;

    g_free(file->marker);
    g_free(file->path);
}

static int newest_first(const void *first, const void *second)
{
    const struct own_file *a = first, *b = second;

    return (a->used < b->used) - (a->used > b->used);
}

static void list_own_files(struct cache *cache)
{
    g_autoptr(GDir) markers = g_dir_open(cache->markers, 0, NULL);

    cache->own_files = g_array_new(false, false, sizeof(struct own_file));
    g_array_set_clear_func(cache->own_files, own_file_clear);
    for (const char *name; markers && (name = g_dir_read_name(markers));) {
        size_t digits = strspn(name, "0123456789abcdef");

        if (digits <= 2 || name[digits] != '-')
            continue;

        g_autofree char *id = g_strndup(name, digits);
        struct own_file file = {.marker = g_build_filename(cache->markers, name, NULL),
                                .path = file_of(cache, id, name + digits + 1)};
        struct stat status;

        file.used = stat(file.marker, &status) == 0 ? status.st_mtime : 0;
        file.size = stat(file.path, &status) == 0 ? status.st_size : 0;
        cache->size += file.size;
        g_array_append_val(cache->own_files, file);
    }
    g_array_sort(cache->own_files, newest_first);
}

/* And the folders that this leaves empty. The cache's own never is, for it has the markers. */
static void remove_own_file(const struct own_file *file)
{
    g_autofree char *link = g_path_get_dirname(file->path);
    g_autofree char *entry = realpath(link, NULL);

    unlink(file->path);
    unlink(file->marker);
    if (!entry || rmdir(entry) != 0)
        return;
    unlink(link);
    do
        *strrchr(entry, '/') = '\0';
    while (rmdir(entry) == 0);
}

/* What a running recording has used stays. */
static bool make_room(struct cache *cache, uint64_t size, GError **error)
{
    struct statvfs disk;
    struct stat marker;

    if (!cache->own_files)
        list_own_files(cache);

    GArray *files = cache->own_files;

    for (; size <= cache->limit && cache->size + size > cache->limit && files->len;
         g_array_set_size(files, files->len - 1)) {
        const struct own_file *oldest = &g_array_index(files, struct own_file, files->len - 1);

        if (stat(oldest->marker, &marker) != 0 || marker.st_mtime < cache->started) {
            remove_own_file(oldest);
            cache->size -= oldest->size;
        }
    }
    if (cache->size + size > cache->limit)
        return fail(error, "the cache would be over its limit; see $PERFSCRIPT_CACHE_MB");
    if (statvfs(cache->folder, &disk) == 0 && disk.f_blocks &&
        disk.f_bavail * disk.f_frsize < size + ROOM_FOR_THE_RECORDING)
        return fail(error, "the disk of %s is nearly full", cache->folder);
    return true;
}

/* The name of a memfd is whatever its program likes, so the path may try to lead elsewhere. */
static bool make_entry(const struct cache *cache, const char *path, const char *id)
{
    g_autofree char *link = link_of(cache, id), *links = g_path_get_dirname(link);
    g_autofree char *confined = g_canonicalize_filename(path, "/");
    g_autofree char *entry = g_build_filename(cache->folder, confined, id, NULL);
    g_autofree char *target = g_build_filename("../..", confined, id, NULL);

    if (g_file_test(link, G_FILE_TEST_IS_DIR))
        return true;
    if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
        unlink(link);
    if (!make_folder(cache, entry) || !make_folder(cache, links) ||
        (symlink(target, link) != 0 && errno != EEXIST))
        return false;
    give_to_owner(cache, link);
    return true;
}

static bool write_file(const struct cache *cache, const char *path, int from, uint64_t size,
                       GError **error)
{
    bool is_written = draft_copy(path, DRAFT_REPLACES, PRIVATE_FILE, from, size, error);

    if (is_written)
        give_to_owner(cache, path);
    return is_written;
}

bool cache_add(struct cache *cache, const char *path, const struct build_id *id, const char *name,
               int fd, GError **error)
{
    g_autofree char *text = build_id_text(id);
    g_autofree char *copy = file_of(cache, text, name), *marker = marker_of(cache, text, name);
    struct stat status = {0};

    fstat(fd, &status);
    if (!make_room(cache, status.st_size, error))
        return false;
    if (!make_entry(cache, path, text))
        return fail_at(error, copy);
    cache->size += status.st_size;
    return write_file(cache, marker, fd, 0, error) &&
           write_file(cache, copy, fd, status.st_size, error);
}
