/* Loads a libpython late, as a plugin host does, runs its other arguments with it, and lingers. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);

    if (!python)
        return puts(dlerror());

    int status = ((int (*)(int, char **))dlsym(python, "Py_BytesMain"))(argc - 1, argv + 1);

    sleep(2);
    return status;
}
