#include "base/place.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* as in the kernel */
    NOBODY = -1,
};

static id_t sudo_id(const char *variable)
{
    const char *text = geteuid() == 0 ? g_getenv(variable) : NULL;
    guint64 id;

    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, &id, NULL) ? (id_t)id
                                                                                   : (id_t)NOBODY;
}

bool is_other_user(uid_t user)
{
    return user != 0 && user != geteuid() && user != sudo_id("SUDO_UID");
}

void give_to_caller(int fd)
{
    /* This fails on a file system without owners, where it does not matter. */
    if (fchownat(fd, "", sudo_id("SUDO_UID"), sudo_id("SUDO_GID"), AT_EMPTY_PATH) != 0)
        errno = 0;
}

bool fail_at(GError **error, const char *path)
{
    return fail(error, "%s: %s", path, g_strerror(errno));
}

struct walk {
    struct place *place;
    const char *path;
    GString *rest; /* what is still to be walked */
    int links;
    uid_t link_owner; /* the other user whose link was followed, or NOBODY */
    GError **error;
};

static bool refuse_link(const struct walk *walk)
{
    return fail(walk->error,
                "%s: a link that another user (uid %u) made leads out of that user's folders; "
                "remove the link, or give the real path",
                walk->path, walk->link_owner);
}

static bool may_write_here(const struct walk *walk)
{
    const struct place *place = walk->place;
    bool is_owners = walk->link_owner == place->folder_status.st_uid && !place->is_descriptor;

    return walk->link_owner == (uid_t)NOBODY || is_owners || refuse_link(walk);
}

static bool enter(struct walk *walk, const char *name, int flags)
{
    struct place *place = walk->place;
    int folder = openat(place->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

    if (folder < 0)
        return fail_at(walk->error, walk->path);
    if (place->folder >= 0)
        close(place->folder);
    place->folder = folder;
    return fstat(folder, &place->folder_status) == 0 || fail_at(walk->error, walk->path);
}

/* Moves the first name of the rest to the place. A path that ends in a slash ends in ".". */
static void take_name(struct walk *walk)
{
    const char *start = walk->rest->str + strspn(walk->rest->str, "/");
    size_t length = strcspn(start, "/");

    g_free(walk->place->name);
    walk->place->name = length ? g_strndup(start, length) : g_strdup(".");
    g_string_erase(walk->rest, 0, start + length - walk->rest->str);
}

/* Owner and text come from one descriptor, so they are those of one link. */
static bool follow_link(struct walk *walk)
{
    char text[PATH_MAX];
    struct stat status;
    int link = openat(walk->place->folder, walk->place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    ssize_t length = fstat(link, &status) == 0 ? readlinkat(link, "", text, sizeof(text)) : -1;

    if (link >= 0)
        close(link);
    if (++walk->links > MAX_LINKS)
        errno = ELOOP;
    if (length <= 0 || walk->links > MAX_LINKS)
        return fail_at(walk->error, walk->path);
    if (is_other_user(status.st_uid)) {
        if (walk->link_owner != (uid_t)NOBODY && walk->link_owner != status.st_uid)
            return refuse_link(walk);
        walk->link_owner = status.st_uid;
    }
    g_string_prepend_len(walk->rest, text, length);
    return text[0] != '/' || enter(walk, "/", 0);
}

static bool make_and_enter(struct walk *walk)
{
    struct place *place = walk->place;

    if (!may_write_here(walk))
        return false;

    bool is_made = mkdirat(place->folder, place->name, 0777) == 0;

    if (!is_made && errno != EEXIST)
        return fail_at(walk->error, walk->path);
    if (!enter(walk, place->name, O_NOFOLLOW))
        return false;
    if (is_made && place->folder_status.st_uid == geteuid())
        give_to_caller(place->folder);
    return true;
}

/* The links of /proc are the kernel's, and their text is not always a path. */
static bool is_in_proc(const struct place *place)
{
    struct statfs system;

    return fstatfs(place->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool walk_path(struct walk *walk, enum place_flags flags)
{
    struct place *place = walk->place;
    bool goes_on = enter(walk, walk->path[0] == '/' ? "/" : ".", 0);

    while (goes_on) {
        take_name(walk);
        place->exists = !fstatat(place->folder, place->name, &place->status, AT_SYMLINK_NOFOLLOW);
        if (!place->exists && errno != ENOENT)
            return fail_at(walk->error, walk->path);

        bool is_last = walk->rest->len == 0;
        bool is_link = place->exists && S_ISLNK(place->status.st_mode) &&
                       !(is_last && (flags & PLACE_OF_LINK));

        place->is_descriptor = is_link && is_in_proc(place);
        if (is_link && !place->is_descriptor)
            goes_on = follow_link(walk);
        else if (is_last)
            return may_write_here(walk);
        else if (!place->exists && (flags & PLACE_MAKE_FOLDERS))
            goes_on = make_and_enter(walk);
        else
            goes_on = enter(walk, place->name, place->is_descriptor ? 0 : O_NOFOLLOW);
    }
    return false;
}

bool place_find(struct place *place, const char *path, enum place_flags flags, GError **error)
{
    g_autoptr(GString) rest = g_string_new(path);
    struct walk walk = {
        .place = place, .path = path, .rest = rest, .link_owner = NOBODY, .error = error};

    *place = (struct place){.folder = AT_FDCWD};
    if (flags & PLACE_INSIDE)
        g_string_append_c(rest, '/');
    return path[0] ? walk_path(&walk, flags) : fail(error, "the name of a file cannot be empty");
}

void place_close(struct place *place)
{
    if (place->folder >= 0)
        close(place->folder);
    g_free(place->name);
    *place = (struct place){.folder = AT_FDCWD};
}

bool make_folders(const char *path, GError **error)
{
    struct place place;
    bool is_made = place_find(&place, path, PLACE_MAKE_FOLDERS | PLACE_INSIDE, error);

    place_close(&place);
    return is_made;
}
