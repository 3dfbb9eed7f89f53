/* Tells a GIL's condition variables from all others, as they are made. */
#pragma once

#include <stdbool.h>

enum role {
    ROLE_NONE,
    ROLE_MAIN_GIL,
    ROLE_OTHER_GIL, /* a sub-interpreter's */
};

/*
 * What two variables are that one thread has made one after the other. `caller` made the second.
 * It must not ask dladdr() or dlsym(): their lock is held while a library's constructor runs, and
 * that may be waiting for this thread.
 */
enum role recognize(const void *first, const void *second, const void *caller);
