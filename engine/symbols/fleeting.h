/*
 * The binaries that recorded processes have just mapped. One may be deleted, or go with its
 * container, before a sample shows that it is needed. So each is caught at once, and stays at hand
 * for the whole of our process until a moment after the last process to map it has ended.
 */
#pragma once

#include "symbols/file.h"

struct fleeting_mapping {
    int32_t pid;
    uint64_t start, size;
    const char *path; /* as that process knows it */
};

void fleeting_catch(const struct fleeting_mapping *mapping);

/* Lets go of those whose time is over, or of all. */
void fleeting_release(bool all);

/* Every file that was caught at this path, the latest first. The caller frees each. */
GSList *fleeting_files(const char *path);

/* Says whether a program that is being recorded could notice which files we have open. */
void fleeting_set_recording(bool is_recording);

/* If so, puts a copy in the place of a file that would keep it from unmounting a file system. */
void fleeting_spare_mount(struct file *file);
