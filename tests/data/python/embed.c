/* Loads a libpython late, as a plugin host does, and runs its other arguments with it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);

    if (!python)
        return puts(dlerror());
    return ((int (*)(int, char **))dlsym(python, "Py_BytesMain"))(argc - 1, argv + 1);
}
