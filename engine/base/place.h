/*
 * Where a path leads, for one who is about to write there, perhaps as root.
 *
 * The path is walked one name at a time and the folder is held open, so nobody can redirect it
 * afterwards. Another user's link is followed only into a folder of that user's own: whatever we
 * write there, they could have written themselves.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct place {
    int folder;
    char *name; /* in the folder */
    bool exists;
    bool is_descriptor; /* a name such as /dev/fd/3, which stands for a file that is open */
    struct stat status, folder_status;
};

enum place_flags {
    PLACE_MAKE_FOLDERS = 1, /* create those that are missing on the way */
    PLACE_OF_LINK = 2,      /* if the last name is a link, stop at the link itself */
    PLACE_INSIDE = 4,       /* the path is a folder's, and the place is "." in it */
};

/* The place must be closed whether or not this succeeds. */
bool place_find(struct place *place, const char *path, enum place_flags flags, GError **error);
void place_close(struct place *place);

/* Like mkdir -p. */
bool make_folders(const char *path, GError **error);

/* Whether this is neither root, nor our own user, nor the one who called sudo. */
bool is_other_user(uid_t user);

/* Under sudo, makes a file that we have just created the caller's. */
void give_to_caller(int fd);

/* Sets *error to "PATH: " and errno's text. */
bool fail_at(GError **error, const char *path);
