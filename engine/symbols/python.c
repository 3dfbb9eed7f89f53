#include "symbols/python.h"

#include "symbols/shared.h"

const char *python_file_of(const char *name)
{
    const char *colon = g_str_has_prefix(name, PYTHON_NAME_PREFIX)
                            ? strchr(name + strlen(PYTHON_NAME_PREFIX), ':')
                            : NULL;

    return colon ? colon + 1 : NULL;
}

static void *load(void *name)
{
    char *qualname = g_strdup((char *)name + strlen(PYTHON_NAME_PREFIX));
    char *colon = strchr(qualname, ':');
    struct python_function function = {{qualname, 0, PYTHON_CODE_SIZE, STB_GLOBAL}, colon + 1};

    *colon = '\0';
    return image_new(
        &(struct image){.names = "record", .python = g_memdup2(&function, sizeof(function))});
}

struct image *python_image(const char *name)
{
    return shared_get(name, load, (char *)name);
}
