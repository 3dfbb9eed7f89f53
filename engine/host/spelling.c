/* The helpers of host.h that find the name that was meant. */
#include "host/host.h"

size_t host_edit_distance(const char *a, const char *b)
{
    size_t row[64], length = strnlen(b, G_N_ELEMENTS(row) - 1);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < G_N_ELEMENTS(row); i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);

            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *host_nearest_name(const char *key, const char *const *names)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    for (; *names; names++) {
        /* A part of a name, as pid is of next_pid, is as near as a slip of the finger. */
        bool is_part = strlen(key) > 2 && strstr(*names, key);
        size_t distance = MIN(2 * host_edit_distance(key, *names),
                              is_part ? 1 + strlen(*names) / strlen(key) / 2 : SIZE_MAX);

        if (distance < least) {
            least = distance;
            nearest = *names;
        }
    }
    return nearest;
}

int host_no_such_key(lua_State *L, const char *what, const char *key, const char *const *names)
{
    const char *nearest = host_nearest_name(key, names);

    if (!nearest)
        return luaL_error(L, "%s has no key '%s', nor any other", what, key);
    return luaL_error(L, "%s has no key '%s' (did you mean '%s'?)", what, key, nearest);
}
