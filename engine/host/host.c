#include "host/state.h"

#include <dlfcn.h>
#include <lualib.h>

#include "host/allocator.h"
#include "host/precompiled.h"
#include "host/strings.h"

enum {
    START_UP_KB = 1536
};

static const char host_key;

const char *host_lua_folder;

struct host *host_of(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &host_key);

    struct host *host = lua_touserdata(L, -1);

    lua_pop(L, 1);
    return host;
}

/* With no timer there is nobody to give way to. */
static bool shares_state(const struct host *host)
{
    return host->alarm.has_thread && !pthread_equal(pthread_self(), host->alarm.thread);
}

void host_lock(struct host *host)
{
    if (shares_state(host))
        lock_acquire(&host->lock);
}

void host_unlock(struct host *host)
{
    if (shares_state(host))
        lock_release(&host->lock);
}

static int host_gc(lua_State *L)
{
    struct host *host = lua_touserdata(L, 1);

    lock_close(&host->lock);
    if (host->alarm.has_thread)
        pthread_join(host->alarm.thread, NULL);
    host->alarm.has_thread = false;
    lock_destroy(&host->lock);
    frames_free(host->frames);
    return 0;
}

void host_attach(lua_State *L, lua_CFunction open_core)
{
    if (host_of(L))
        luaL_error(L, "perf.core is already loaded in this state");

    struct host *host = host_new_object(L, sizeof(*host), 0, NULL);

    lock_init(&host->lock);
    host->open_core = open_core;
    host->frames = frames_new();
    lua_newtable(L);
    lua_pushcfunction(L, host_gc);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &host_key);
}

/* Where this code runs from, if that is a build tree, in which libtool keeps libraries in .libs. */
static char *find_build_tree(void)
{
    Dl_info self;
    bool is_library = dladdr(&host_key, &self) && g_str_has_suffix(self.dli_fname, ".so");
    g_autofree char *path =
        is_library ? realpath(self.dli_fname, NULL) : g_file_read_link("/proc/self/exe", NULL);

    if (!path)
        return NULL;

    g_autofree char *build = g_canonicalize_filename(is_library ? "../.." : "..", path);
    g_autofree char *proof = g_build_filename(build, "libengine.la", NULL);

    return g_file_test(proof, G_FILE_TEST_EXISTS) ? g_steal_pointer(&build) : NULL;
}

/* Ours come first, and nothing comes from the current folder, which may be anybody's. */
static void set_search_paths(lua_State *L, const char *folder)
{
    lua_getglobal(L, "package");

    int package = lua_gettop(L);

    lua_getfield(L, package, "path");
    luaL_gsub(L, lua_tostring(L, -1), ";./?.lua;./?/init.lua", "");
    lua_pushfstring(L, "%s/?.lua;%s/?/init.lua;%s", folder, folder, lua_tostring(L, -1));
    lua_setfield(L, package, "path");
    lua_getfield(L, package, "cpath");
    luaL_gsub(L, lua_tostring(L, -1), ";./?.so", "");
    lua_setfield(L, package, "cpath");
    lua_settop(L, package - 1);
}

static void find_modules(lua_State *L)
{
    g_autofree char *build = host_lua_folder ? NULL : find_build_tree();
    g_autofree char *folder =
        build ? g_build_filename(build, "lua-source", NULL) : g_strdup(host_lua_folder ?: LUA_DIR);
    g_autofree char *precompiled = build ? g_build_filename(build, "precompiled", NULL)
                                         : g_build_filename(folder, "perf", "precompiled", NULL);

    set_search_paths(L, folder);
    precompiled_install(L, precompiled);
}

lua_State *host_open_state(lua_CFunction open_core)
{
    lua_State *L = luaL_newstate();

    if (!L)
        g_error("out of memory");
    allocator_install(L);
    lua_gc(L, LUA_GCGEN, 50, 0);         /* nearly every event dies young */
    lua_gc(L, LUA_GCSTEP, -START_UP_KB); /* a credit: what is loaded at first is no garbage */
    luaL_openlibs(L);
    strings_install(L);
    find_modules(L);
    luaL_requiref(L, "perf.core", open_core, false);
    lua_pop(L, 1);
    return L;
}

static int run_command(lua_State *L)
{
    host_require(L, "perf.cli");
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
}

int host_run_command(lua_State *L, const char *const *words, size_t count)
{
    lua_pushcfunction(L, run_command);
    host_push_strings(L, words, count);
    lua_rotate(L, 1, 2);
    if (lua_pcall(L, lua_gettop(L) - 1, 1, 0) == LUA_OK)
        return (int)lua_tointeger(L, -1);
    fprintf(stderr, "perfscript: %s\n", luaL_tolstring(L, -1, NULL));
    return EXIT_FAILURE;
}
