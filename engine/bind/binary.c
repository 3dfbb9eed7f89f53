/* Binaries in Lua: where a session found its names, and copies of those files. */
#include <errno.h>

#include "base/error.h"
#include "bind/bindings.h"

static void push_attempts(lua_State *L, const GArray *attempts)
{
    lua_newtable(L);
    for (size_t i = 0; i < attempts->len; i++) {
        const struct attempt *attempt = &g_array_index(attempts, struct attempt, i);

        lua_newtable(L);
        host_set_string(L, "role", attempt->role);
        host_set_string(L, "path", attempt->path);
        host_set_string(L, "refusal", attempt->refusal);
        host_set_string(L, "symfs_path", attempt->symfs_path);
        host_append(L);
    }
}

static void push_binary(lua_State *L, struct binary *binary)
{
    static const char *const kinds[] = {
        [BINARY_FILE] = "file",     [BINARY_VDSO] = "vdso",     [BINARY_JIT] = "jit",
        [BINARY_KERNEL] = "kernel", [BINARY_MODULE] = "module", [BINARY_BPF] = "bpf",
        [BINARY_PYTHON] = "python", [BINARY_OTHER] = "other",
    };
    struct explanation explanation = binary_explain(binary);

    lua_newtable(L);
    host_set_string(L, "path", binary->path);
    host_set_string(L, "kind", kinds[binary->kind]);
    host_set_build_id(L, "build_id", &binary->build_id);
    host_set_string(L, "names", explanation.names);
    host_set_boolean(L, "lines", explanation.has_lines);
    host_set_string(L, "problem", explanation.problem);
    push_attempts(L, explanation.attempts);
    lua_setfield(L, -2, "attempts");
}

/* core.binaries.list(session) */
static int list_binaries(lua_State *L)
{
    const GPtrArray *in_use = binaries_in_use(session_binaries(check_session(L, 1)));

    lua_newtable(L);
    for (size_t i = 0; i < in_use->len; i++) {
        push_binary(L, in_use->pdata[i]);
        host_append(L);
    }
    return 1;
}

static bool copy_new_file(const char *from, const char *to, int mode, GError **error)
{
    g_autofree char *content = NULL, *present = NULL, *folder = g_path_get_dirname(to);
    size_t size, present_size;

    if (!g_file_get_contents(from, &content, &size, error))
        return false;
    if (g_file_test(to, G_FILE_TEST_EXISTS))
        return (g_file_test(to, G_FILE_TEST_IS_REGULAR) &&
                g_file_get_contents(to, &present, &present_size, NULL) && size == present_size &&
                memcmp(content, present, size) == 0) ||
               fail(error, "%s is there already, with other content", to);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, "cannot make %s: %s", folder, g_strerror(errno));
    return g_file_set_contents_full(to, content, size, G_FILE_SET_CONTENTS_CONSISTENT, mode, error);
}

/* core.binaries.copy_new_file(from, to, is_private) makes folders as needed, and never replaces a
 * file. */
static int copy_file(lua_State *L)
{
    GError *error = NULL;

    if (!copy_new_file(luaL_checkstring(L, 1), luaL_checkstring(L, 2),
                       lua_toboolean(L, 3) ? 0600 : 0666, &error))
        return host_raise(L, error);
    return 0;
}

void bind_binaries(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"list", list_binaries},
        {"copy_new_file", copy_file},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
}
