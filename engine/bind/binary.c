/* Binaries in Lua: where a session found its names, and copies of those files. */
#include "bind/bindings.h"
#include "symbols/bundle.h"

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
        host_set_integer(L, "device", attempt->device);
        host_set_integer(L, "inode", attempt->inode);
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

/* core.binaries.bundle_file(attempt, to) */
static int copy_to_bundle(lua_State *L)
{
    GError *error = NULL;

    luaL_checktype(L, 1, LUA_TTABLE);

    const char *to = luaL_checkstring(L, 2);

    lua_getfield(L, 1, "role");
    lua_getfield(L, 1, "path");
    lua_getfield(L, 1, "device");
    lua_getfield(L, 1, "inode");

    struct attempt attempt = {.role = luaL_checkstring(L, -4),
                              .path = (char *)luaL_checkstring(L, -3),
                              .device = luaL_checkinteger(L, -2),
                              .inode = luaL_checkinteger(L, -1)};

    return bundle_file(&attempt, to, &error) ? 0 : host_raise(L, error);
}

void bind_binaries(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"list", list_binaries},
        {"bundle_file", copy_to_bundle},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
}
