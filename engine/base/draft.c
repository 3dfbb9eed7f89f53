#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/copy.h"

#define DESCRIPTORS "/proc/self/fd"

static bool cannot_write(const struct draft *draft, GError **error)
{
    return fail(error, "cannot write %s: %s", draft->path, g_strerror(errno));
}

/* Opens what the place found, unless something else has taken its name since. */
static int open_existing(const struct place *place)
{
    int how = O_WRONLY | O_NOCTTY | O_CLOEXEC | (place->is_descriptor ? O_TRUNC : O_NOFOLLOW);
    int fd = openat(place->folder, place->name, how);
    struct stat opened;

    if (fd < 0 || place->is_descriptor ||
        (fstat(fd, &opened) == 0 && opened.st_dev == place->status.st_dev &&
         opened.st_ino == place->status.st_ino))
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

static void choose_temporary_name(struct draft *draft)
{
    draft->temporary.folder = draft->place.folder;
    snprintf(draft->temporary.name, sizeof(draft->temporary.name), ".perfscript-%08x%08x",
             g_random_int(), g_random_int());
    interrupt_will_remove(&draft->temporary);
}

static void forget_temporary_name(struct draft *draft)
{
    interrupt_will_not_remove(&draft->temporary);
    draft->temporary.name[0] = '\0';
}

static int create(struct draft *draft, mode_t mode)
{
    /* Only /proc can give a name to a file that has none. */
    int fd = access(DESCRIPTORS, X_OK) == 0
                 ? openat(draft->place.folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode)
                 : -1;

    if (fd >= 0)
        return fd;
    choose_temporary_name(draft);
    return openat(draft->place.folder, draft->temporary.name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC,
                  mode);
}

static bool ensure_temporary_name(struct draft *draft)
{
    if (draft->temporary.name[0])
        return true;

    g_autofree char *descriptor = g_strdup_printf(DESCRIPTORS "/%d", draft->fd);

    choose_temporary_name(draft);
    return linkat(AT_FDCWD, descriptor, draft->place.folder, draft->temporary.name,
                  AT_SYMLINK_FOLLOW) == 0;
}

static bool begin_new(struct draft *draft, mode_t mode)
{
    draft->fd = create(draft, mode);
    if (draft->fd >= 0)
        give_to_caller(draft->fd);
    return draft->fd >= 0;
}

static bool begin_replacement(struct draft *draft)
{
    const struct place *place = &draft->place;

    /* A rename would replace even a read-only file, so check first. */
    if (faccessat(place->folder, place->name, W_OK, AT_EACCESS) != 0)
        return false;
    draft->fd = create(draft, S_IRUSR | S_IWUSR);
    if (draft->fd < 0)
        return false;
    draft->must_be_copied = fchown(draft->fd, place->status.st_uid, place->status.st_gid) != 0 ||
                            fchmod(draft->fd, place->status.st_mode & ACCESSPERMS) != 0;
    return true;
}

/* Whether another user may have put it there to get what we write: anyone can, in /tmp. */
static bool may_be_planted(const struct draft *draft)
{
    const struct place *place = &draft->place;
    bool is_in_public_folder = (place->folder_status.st_mode & S_ISVTX) &&
                               place->folder_status.st_uid != place->status.st_uid;

    return place->exists && is_other_user(place->status.st_uid) &&
           (S_ISFIFO(place->status.st_mode) ||
            (is_in_public_folder && draft->kind == DRAFT_REPLACES));
}

bool draft_begin(struct draft *draft, const char *path, enum draft_kind kind, mode_t mode,
                 GError **error)
{
    struct place *place = &draft->place;
    bool is_begun;

    *draft = (struct draft){.fd = -1, .path = g_strdup(path), .kind = kind};
    if (!place_find(place, path, kind == DRAFT_IS_NEW ? PLACE_MAKE_FOLDERS | PLACE_OF_LINK : 0,
                    error))
        return false;
    if (place->exists && kind == DRAFT_IS_NEW)
        return fail(error, "%s: %s", path, g_strerror(EEXIST));
    if (may_be_planted(draft))
        return fail(error, "%s belongs to another user (uid %u), who would get what is written",
                    path, place->status.st_uid);

    draft->is_stream = place->exists && !S_ISREG(place->status.st_mode);
    if (draft->is_stream) {
        draft->fd = open_existing(place);
        is_begun = draft->fd >= 0;
    } else {
        is_begun = place->exists && kind == DRAFT_REPLACES ? begin_replacement(draft)
                                                           : begin_new(draft, mode);
    }
    return is_begun || fail_at(error, path);
}

char *draft_temporary_path(struct draft *draft, GError **error)
{
    g_autofree char *descriptor = g_strdup_printf(DESCRIPTORS "/%d", draft->place.folder);
    g_autofree char *folder = g_file_read_link(descriptor, error);

    if (!folder || !(ensure_temporary_name(draft) || cannot_write(draft, error)))
        return NULL;
    return g_build_filename(folder, draft->temporary.name, NULL);
}

/* Room is reserved first, so that a full disk leaves the old content. */
static bool copy_into_old_file(const struct draft *draft)
{
    off_t size = lseek(draft->fd, 0, SEEK_END), copied = 0;
    int old = open_existing(&draft->place);

    if (old < 0)
        return false;

    bool has_room =
        size == 0 || fallocate(old, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP;

    while (has_room && copied < size && sendfile(old, draft->fd, &copied, size - copied) > 0)
        continue;

    bool is_copied = copied == size && ftruncate(old, size) == 0;

    return close(old) == 0 && is_copied;
}

bool draft_install(struct draft *draft, const char *suffix, GError **error)
{
    int folder = draft->place.folder;
    g_autofree char *name = g_strconcat(draft->place.name, suffix, NULL);
    g_autofree char *old_name = g_strconcat(name, ".old", NULL);

    if (draft->is_stream)
        return true;
    if (draft->must_be_copied && !suffix[0])
        return copy_into_old_file(draft) || cannot_write(draft, error);
    if (!ensure_temporary_name(draft) ||
        (draft->kind == DRAFT_KEEPS_OLD && renameat(folder, name, folder, old_name) != 0 &&
         errno != ENOENT) ||
        renameat(folder, draft->temporary.name, folder, name) != 0)
        return cannot_write(draft, error);
    forget_temporary_name(draft);
    return true;
}

void draft_end(struct draft *draft)
{
    if (!draft->path)
        return;
    if (draft->temporary.name[0]) {
        unlinkat(draft->place.folder, draft->temporary.name, 0);
        forget_temporary_name(draft);
    }
    if (draft->fd >= 0)
        close(draft->fd);
    place_close(&draft->place);
    g_clear_pointer(&draft->path, g_free);
}

bool draft_copy(const char *path, enum draft_kind kind, mode_t mode, int from, uint64_t size,
                GError **error)
{
    struct draft draft;
    bool is_begun = draft_begin(&draft, path, kind, mode, error);
    int failure = is_begun ? copy_fully(from, draft.fd, size) : 0;
    bool is_copied = failure ? fail(error, "%s: %s", path, g_strerror(failure))
                             : is_begun && draft_install(&draft, "", error);

    draft_end(&draft);
    return is_copied;
}
