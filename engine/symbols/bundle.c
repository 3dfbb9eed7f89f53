#include "symbols/bundle.h"

#include "base/draft.h"
#include "symbols/file.h"

/* Paths through /proc lead into processes that others may not look into. */
static bool is_public(const struct file *file)
{
    g_autofree char *path = realpath(file->path, NULL);
    struct stat status;

    if (!path || g_str_has_prefix(file->path, "/proc/") || !(file->status.st_mode & S_IROTH))
        return false;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (stat(path, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

static bool has_same_content(const char *path, const char *other)
{
    g_autofree char *content = NULL, *present = NULL;
    size_t size, present_size;

    return g_file_get_contents(path, &content, &size, NULL) &&
           g_file_get_contents(other, &present, &present_size, NULL) && size == present_size &&
           memcmp(content, present, size) == 0;
}

static bool copy_to(const struct file *file, mode_t mode, const char *to, GError **error)
{
    if (g_file_test(to, G_FILE_TEST_EXISTS))
        return (g_file_test(to, G_FILE_TEST_IS_REGULAR) && has_same_content(file->path, to)) ||
               fail(error, "%s is there already, with other content", to);
    return draft_copy(to, DRAFT_IS_NEW, mode, file->fd, UINT64_MAX, error);
}

/* Kernel addresses are a secret that /proc keeps by other means than a mode. */
bool bundle_file(const struct attempt *attempt, const char *to, GError **error)
{
    struct file *file = file_open(attempt->path);

    if (!file || file->status.st_dev != attempt->device || file->status.st_ino != attempt->inode) {
        file_free(file);
        return fail(error, "%s is no longer the file that gave the names", attempt->path);
    }

    bool is_shared = is_public(file) && !g_str_equal(attempt->role, "kallsyms");
    mode_t mode = is_shared ? file->status.st_mode & DEFFILEMODE : S_IRUSR | S_IWUSR;
    bool is_copied = copy_to(file, mode, to, error);

    file_free(file);
    return is_copied;
}
