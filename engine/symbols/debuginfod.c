#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

typedef void *(*begin_function)(void);
typedef void (*end_function)(void *client);
typedef int (*find_function)(void *client, const unsigned char *id, int size, char **path);

/* Loaded only now: with curl and its TLS libraries it would triple the time to start. */
char *debuginfod_fetch(const char *what, const struct build_id *id, const char **why)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

    *why = "libdebuginfod cannot be loaded";
    if (!library)
        return NULL;

    g_autofree char *name = g_strconcat("debuginfod_find_", what, NULL);
    void *client = ((begin_function)dlsym(library, "debuginfod_begin"))();
    char *path = NULL;
    int fd = client ? ((find_function)dlsym(library, name))(client, id->bytes, id->size, &path)
                    : -ENOMEM;

    ((end_function)dlsym(library, "debuginfod_end"))(client);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    *why = fd == -ENOSYS   ? "DEBUGINFOD_URLS is not set"
           : fd == -ENOENT ? "missing"
                           : g_strerror(-fd);
    return NULL;
}
